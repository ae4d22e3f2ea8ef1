"""The commands that draw conclusions from stored runs."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.parts import Overrides, command
from sweep.study import InputError

app = typer.Typer()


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
    with command():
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
