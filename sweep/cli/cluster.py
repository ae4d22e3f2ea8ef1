"""The commands that send a sweep to a cluster, and follow it there."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.options import KeepFinished, Name, Overrides, Sweep, command, source_of
from sweep.study import InputError

app = typer.Typer()

DASHBOARD = typer.Option(metavar="URL", help="A cluster's dashboard, as in http://127.0.0.1:8265.")
_GOES_ON = "Interrupted. A job that was sent goes on: `sweep stop` ends it."

Address = Annotated[str, DASHBOARD]
Submitted = Annotated[str | None, typer.Argument(help="Needed if the cluster has several sweeps.")]


@app.command()
def submit(
    sweep: Sweep, address: Address, overrides: Overrides = None, keep_finished: KeepFinished = False
) -> None:
    """Run a sweep on a cluster, with its files and data.

    This returns once the head has accepted the sweep. Submitting it again resumes it.
    """
    with command(interrupted=_GOES_ON):
        from sweep.cluster.submit import submit

        raise typer.Exit(submit(source_of(sweep, overrides), address, keep_finished))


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
        from sweep.cluster.jobs import show_log

        raise typer.Exit(show_log(name, address, follow))


@app.command()
def stop(
    name: Submitted = None,
    trial: Annotated[
        str | None, typer.Argument(help="A key, its start, or a run's name. It stops for good.")
    ] = None,
    address: Annotated[str | None, DASHBOARD] = None,
) -> None:
    """Stop a sweep, or one of its trials. Nothing is lost."""
    with command():
        if address and trial:
            raise InputError("to stop one trial of a submitted sweep, run this on the head.")
        if address:
            from sweep.cluster.jobs import stop

            return stop(name, address)
        if not name:
            raise InputError("name the sweep to stop, or give a cluster's --address.")
        from sweep.driver.stop import stop as stop_here

        return stop_here(name, trial)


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
        from sweep.cluster.jobs import pull

        raise typer.Exit(pull(name, address, out or Path(f"{name}-report")))
