"""The commands that put trials through Ray, and the UI that shows them."""

from typing import Annotated

import typer

from sweep.cli.parts import FAILED, RESUMABLE, Name, Overrides, Sweep, command, source_of

app = typer.Typer()
Cluster = Annotated[
    str | None,
    typer.Option(
        "--address", metavar="auto|HOST:PORT", help="Use this Ray cluster, from its head."
    ),
]


@app.command()
def run(sweep: Sweep, overrides: Overrides = None, address: Cluster = None) -> None:
    """Run the trials that have not finished, then analyse.

    The same command resumes a sweep, retries its failures and extends it.
    """
    with command(interrupted=RESUMABLE):
        from sweep.planning.checked import check
        from sweep.running.driver import run_sweep

        if run_sweep(check(source_of(sweep, overrides)), address).failures:
            raise typer.Exit(FAILED)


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
) -> None:
    """Compute the measures that stored runs lack, without training."""
    with command(interrupted=RESUMABLE):
        from sweep.running.backfill import backfill

        if backfill(name, function, recompute, address):
            raise typer.Exit(FAILED)


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Serve the MLflow UI on this store."""
    with command():
        from sweep.tracking.ui import serve_ui

        serve_ui(port)
