"""The commands that run trials, and those that show how they do."""

from typing import Annotated

import typer

from sweep.cli import options
from sweep.cli.cluster import DASHBOARD
from sweep.cli.options import FAILED, RESUMABLE, AsJson, Name, Overrides, Sweep, command, source_of

app = typer.Typer()
Cluster = Annotated[
    str | None,
    typer.Option(
        "--address", metavar="auto|HOST:PORT", help="Use this Ray cluster, from its head."
    ),
]
Local = Annotated[bool, typer.Option("--local", help="Run on this machine without starting Ray.")]


@app.command()
def run(
    sweep: Sweep,
    overrides: Overrides = None,
    address: Cluster = None,
    local: Local = False,
    keep_finished: options.KeepFinished = False,
    verbose: options.Verbose = False,
) -> None:
    """Run the trials that have not finished, then analyse.

    The same command resumes a sweep, retries its failures and extends it.
    """
    with command(interrupted=RESUMABLE):
        from sweep import masking

        masking.preload()
        from sweep.driver.run import run_sweep

        source = source_of(sweep, overrides)
        status = run_sweep(
            source, address, is_local=local, keeps_finished=keep_finished, verbose=verbose
        )
        if status.failures:
            raise typer.Exit(FAILED)


@app.command()
def debug(
    sweep: Sweep,
    trial: Annotated[
        str | None, typer.Argument(help="A key, its start, or a run's name. By default, the first.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Run one trial in the foreground, and print its results. Nothing is stored."""
    with command():
        from sweep.driver.debug import debug as debug_trial
        from sweep.values import strict_json

        record = debug_trial(source_of(sweep, overrides), trial)
        if record.status != "finished":
            raise typer.Exit(FAILED)
        print(strict_json(record.all_results))


@app.command()
def status(
    name: Annotated[
        str | None,
        typer.Argument(help="A stored sweep. Default: all.", autocompletion=options.stored),
    ] = None,
    as_json: AsJson = False,
    address: Annotated[str | None, DASHBOARD] = None,
) -> None:
    """Show counts, time left, and why trials failed."""
    with command():
        if address is None:
            return _show_status(name, as_json)
        from sweep.cluster.jobs import show_status

        raise typer.Exit(show_status(name, address, as_json))


@app.command()
def backfill(
    name: Name,
    function: Annotated[
        str | None,
        typer.Option("--with", metavar="FILE.py:FUNCTION", help="In place of the study's measure."),
    ] = None,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Replace stored values, as after a fix.")
    ] = False,
    address: Cluster = None,
    local: Local = False,
) -> None:
    """Compute the measures that stored runs lack, without training."""
    with command(interrupted=RESUMABLE):
        from sweep.driver.backfill import backfill

        if backfill(name, function, recompute, address, local):
            raise typer.Exit(FAILED)


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Serve the MLflow UI on this store."""
    with command():
        from sweep.tracking.ui import serve_ui

        serve_ui(port)


def _show_status(name: str | None, as_json: bool) -> None:
    from dataclasses import asdict

    from sweep import screen
    from sweep.results.standing import leaders, running
    from sweep.results.stored import find_sweep, readable_sweeps
    from sweep.store.folder import home
    from sweep.store.status import status_of
    from sweep.values import strict_json

    sweeps = [find_sweep(name)] if name else readable_sweeps()
    sweeps = [each.masked() for each in sweeps]
    statuses = [(status_of(s.plan, s.state), running(s), leaders(s)) for s in sweeps]
    if as_json:
        rows = [
            asdict(each) | {"running": [*map(asdict, now)], "best": [*map(asdict, best)]}
            for each, now, best in statuses
        ]
        print(strict_json(rows[0] if name else rows))
        return
    for each, now, best in statuses:
        print(each.headline)
        for line in [*(f"{trial.name}: {trial}" for trial in now), *map(str, best)]:
            print(f"  {screen.printable(line)}")
        for warning in each.warnings:
            print(f"Warning: {warning}")
        if each.failures:
            print(f"\n{each.explain_failures()}\n")
    if not statuses:
        screen.say(f"{home()} holds no sweep yet.")
