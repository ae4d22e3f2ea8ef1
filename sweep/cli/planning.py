"""The commands about sweep files and what they planned."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.parts import AsJson, Name, Overrides, Sweep, command, source_of

app = typer.Typer()


@app.command()
def plan(sweep: Sweep, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Check a sweep and list its trials, without running any."""
    with command():
        from sweep import screen
        from sweep.listing import plan_as_json, plan_as_text
        from sweep.planning.checked import check

        checked = check(source_of(sweep, overrides))
        print(plan_as_json(checked) if as_json else plan_as_text(checked))
        screen.say(f"{checked.file.name}: {screen.count(len(checked.trials), 'trial')}.")


@app.command()
def show(sweep: Sweep, overrides: Overrides = None) -> None:
    """Print a sweep file, to copy and edit."""
    with command():
        print(source_of(sweep, overrides).text.rstrip("\n"))


@app.command()
def export(
    name: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file to write.")],
) -> None:
    """Write the run table, with the sweep file beside it."""
    with command():
        from sweep import screen
        from sweep.exporting import export_sweep, sweep_file_beside
        from sweep.stored import find_sweep

        export_sweep(find_sweep(name), out)
        screen.say(f"Wrote {out} and {sweep_file_beside(out)}.")
