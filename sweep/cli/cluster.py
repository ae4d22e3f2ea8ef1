"""The commands that send a sweep to a cluster, and follow it here or there."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.parts import AsJson, Name, Overrides, Sweep, command, source_of

app = typer.Typer()

_ADDRESS = typer.Option(metavar="URL", help="A cluster's dashboard, as in http://127.0.0.1:8265.")
_GOES_ON = "Interrupted. A job that was sent goes on: `sweep stop` ends it."

Address = Annotated[str, _ADDRESS]
Submitted = Annotated[str | None, typer.Argument(help="Needed if the cluster has several sweeps.")]


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="A stored sweep. Default: all.")] = None,
    as_json: AsJson = False,
    address: Annotated[str | None, _ADDRESS] = None,
) -> None:
    """Show counts, time left, and why trials failed."""
    with command():
        if address is None:
            return _show_status(name, as_json)
        from sweep.remote.asking import show_status

        raise typer.Exit(show_status(name, address, as_json))


@app.command()
def submit(sweep: Sweep, address: Address, overrides: Overrides = None) -> None:
    """Run a sweep on a cluster, with its files and data.

    This returns once the head has accepted the sweep. Submitting it again resumes it.
    """
    with command(interrupted=_GOES_ON):
        from sweep.remote.submitting import submit

        raise typer.Exit(submit(source_of(sweep, overrides), address))


@app.command()
def logs(
    address: Address,
    name: Submitted = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Stay until the job ends, and exit as it does.")
    ] = False,
) -> None:
    """Print the progress of a submitted sweep."""
    with command(interrupted=_GOES_ON):
        from sweep.remote.following import show_log

        raise typer.Exit(show_log(name, address, follow))


@app.command()
def stop(address: Address, name: Submitted = None) -> None:
    """Stop a submitted sweep. Nothing is lost."""
    with command():
        from sweep.remote.following import stop

        stop(name, address)


@app.command()
def pull(
    name: Name,
    address: Address,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: NAME-report.")
    ] = None,
) -> None:
    """Get a sweep's run table and report from a cluster."""
    with command():
        from sweep.remote.asking import pull

        raise typer.Exit(pull(name, address, out or Path(f"{name}-report")))


def _show_status(name: str | None, as_json: bool) -> None:
    from dataclasses import asdict

    from sweep import screen
    from sweep.status import status_of
    from sweep.store.folder import home
    from sweep.stored import find_sweep, readable_sweeps
    from sweep.values import strict_json

    sweeps = [find_sweep(name)] if name else readable_sweeps()
    statuses = [status_of(stored.plan, stored.history) for stored in sweeps]
    if as_json:
        print(strict_json(asdict(statuses[0]) if name else [asdict(s) for s in statuses]))
        return
    for each in statuses:
        print(each.headline)
        if each.failures:
            print(f"\n{each.explain_failures()}\n")
    if not statuses:
        screen.say(f"{home()} holds no sweep yet.")
