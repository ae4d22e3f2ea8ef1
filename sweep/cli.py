"""The `sweep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweep.api import as_product
from sweep.study import InputError

if TYPE_CHECKING:
    from sweep.planning.source import Source

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_RESUMABLE = "Interrupted. The same command goes on from here."

app = typer.Typer(
    help="From a hyperparameter sweep to a conclusion that holds. Try `sweep run demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
data_app = typer.Typer(help="Get the data sets that studies use.", no_args_is_help=True)
app.add_typer(data_app, name="data")

Sweep = Annotated[str, typer.Argument(metavar="SWEEP", help="A file, or a bundled sweep's name.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A stored sweep's name.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Override a key, as in --set samples=8."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def plan(sweep: Sweep, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Check a sweep and list its trials, without running any."""
    with _command():
        from sweep import screen
        from sweep.listing import plan_as_json, plan_as_text
        from sweep.planning.checked import check

        checked = check(_source(sweep, overrides))
        print(plan_as_json(checked) if as_json else plan_as_text(checked))
        screen.say(f"{checked.file.name}: {screen.count(len(checked.trials), 'trial')}.")


@app.command()
def run(sweep: Sweep, overrides: Overrides = None) -> None:
    """Run the trials that have not finished, then analyse.

    The same command resumes a sweep, retries its failures and extends it.
    """
    with _command(interrupted=_RESUMABLE):
        from sweep.planning.checked import check
        from sweep.running.driver import run_sweep

        if run_sweep(check(_source(sweep, overrides))).failures:
            raise typer.Exit(FAILED)


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="A stored sweep. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show counts, time left, and why trials failed."""
    with _command():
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


@app.command()
def export(
    name: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file to write.")],
) -> None:
    """Write the run table, with the sweep file beside it."""
    with _command():
        from sweep import screen
        from sweep.exporting import export_sweep, sweep_file_beside
        from sweep.stored import find_sweep

        export_sweep(find_sweep(name), out)
        screen.say(f"Wrote {out} and {sweep_file_beside(out)}.")


@app.command()
def analyze(
    runs: Annotated[str, typer.Argument(metavar="NAME|TABLE", help="A stored sweep, or a file.")],
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this file's `analysis` block.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: NAME-report.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Compare stored runs, or those in a table, and write a report."""
    with _command():
        from sweep.planning.source import parse_overrides
        from sweep.reporting import report_sweep, report_table
        from sweep.stored import find_sweep

        changes, table = parse_overrides(overrides or []), Path(runs)
        if table.suffix in (".yaml", ".yml") and table.is_file():
            raise InputError(
                f"{runs} is a sweep file, not a table. To apply its `analysis` block to stored "
                f"runs: sweep analyze NAME --spec {runs}"
            )
        if table.is_file() or "/" in runs or table.suffix in (".csv", ".tsv", ".parquet"):
            report_table(table, out or Path(f"{table.stem}-report"), spec, changes)
        else:
            report_sweep(find_sweep(runs), out or Path(f"{runs}-report"), spec, changes)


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
) -> None:
    """Compute the measures that stored runs lack, without training."""
    with _command(interrupted=_RESUMABLE):
        from sweep.running.backfill import backfill

        if backfill(name, function, recompute):
            raise typer.Exit(FAILED)


@app.command()
def show(sweep: Sweep, overrides: Overrides = None) -> None:
    """Print a sweep file, to copy and edit."""
    with _command():
        print(_source(sweep, overrides).text.rstrip("\n"))


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Serve the MLflow UI on this store."""
    with _command():
        from sweep.tracking.ui import serve_ui

        serve_ui(port)


@data_app.command()
def fetch(name: Annotated[str, typer.Argument(help="Such as protoroles.")]) -> None:
    """Download a data set into SWEEP_DATA, and check it."""
    with _command():
        from sweep import fetching, screen

        dataset = fetching.find_dataset(name)
        fetching.fetch(dataset)
        if dataset.credit:
            screen.say(dataset.credit)
        print(dataset.path)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale may lack letters that a user's text has
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="sweep")


def _source(sweep: str, overrides: list[str] | None) -> "Source":
    from sweep.planning.source import Source, parse_overrides

    return Source.find(sweep).override(parse_overrides(overrides or []))


@contextmanager
def _command(interrupted: str = "") -> Iterator[None]:
    """Turn what a user can cause into one message and an exit code."""
    from sweep.processes import interruptible

    try:
        with interruptible(), as_product():
            yield
    except KeyboardInterrupt:
        print(interrupted, file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        raise  # Typer ends quietly, as `sweep plan … | head` needs
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
