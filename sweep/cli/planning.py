"""The commands about sweep files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.parts import SWEEP, AsJson, Overrides, Sweep, command, source_of
from sweep.loading import registry

app = typer.Typer()

Shown = Annotated[str | None, SWEEP]


@app.command()
def plan(sweep: Sweep, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Check a sweep and list its trials, without running any."""
    with command():
        from sweep import screen
        from sweep.planning.cautions import cautions
        from sweep.planning.checked import check
        from sweep.planning.listing import plan_as_json, plan_as_text

        checked = check(source_of(sweep, overrides))
        print(plan_as_json(checked.trials) if as_json else plan_as_text(checked))
        screen.say(f"{checked.file.name}: {screen.count(len(checked.trials), 'trial')}.")
        for caution in cautions(checked):
            screen.warn(caution)


@app.command()
def show(sweep: Shown = None, overrides: Overrides = None) -> None:
    """Print a sweep file to edit, or list the bundled ones."""
    with command():
        if sweep is None:
            print(*registry.bundled_sweeps(), sep="\n")
        else:
            print(source_of(sweep, overrides).text.rstrip("\n"))


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A W&B sweep file.")],
) -> None:
    """Convert a W&B sweep file, and name what is lost."""
    with command():
        from sweep import screen
        from sweep.importing.wandb import translate
        from sweep.planning.source import Source

        text, remarks = translate(Source.read(file))
        print(text, end="")
        if not sys.stdout.isatty():  # or else they are on the screen already, as comments
            for remark in remarks:
                screen.say(f"Note: {remark}", "yellow")


@app.command()
def schema() -> None:
    """Print the sweep file's JSON Schema, for an editor."""
    with command():
        from sweep.planning.json_schema import json_schema
        from sweep.values import strict_json

        print(strict_json(json_schema()))
