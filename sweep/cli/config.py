"""The commands about sweep files and data sets."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli import options
from sweep.cli.options import SWEEP, AsJson, Overrides, Sweep, command, source_of
from sweep.config import registry

app = typer.Typer()

Shown = Annotated[str | None, SWEEP]


@app.command()
def plan(sweep: Sweep, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Check a sweep and list its trials, without running any."""
    with command():
        from sweep import screen
        from sweep.driver.earlier import foreseen_edit
        from sweep.driver.plan import check, plan_as_json, plan_as_text
        from sweep.driver.preflight import file_warnings

        checked = check(source_of(sweep, overrides))
        print(plan_as_json(checked.trials) if as_json else plan_as_text(checked))
        screen.say(f"{checked.file.name}: {screen.count(len(checked.trials), 'trial')}.")
        if edit := foreseen_edit(checked):
            screen.say(edit)
        for warning in file_warnings(checked):
            screen.warn(warning)


@app.command()
def init(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="Your training script.")],
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Its configuration file, if it takes one.")
    ] = None,
) -> None:
    """Print a first sweep file, with the script's own options."""
    with command():
        from sweep.driver.first_file import first_file

        print(first_file(script, config), end="")


@app.command()
def show(sweep: Shown = None, overrides: Overrides = None) -> None:
    """Print a sweep file to edit, or list the bundled ones."""
    with command():
        from sweep.screen import aligned

        if sweep is not None:
            print(source_of(sweep, overrides).text.rstrip("\n"))
        elif sys.stdout.isatty():
            bundled = registry.bundled_sweeps().items()
            print(aligned([[name, registry.description(file)] for name, file in bundled]))
        else:
            print(*registry.bundled_sweeps(), sep="\n")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A W&B sweep file.")],
) -> None:
    """Convert a W&B sweep file, and name what is lost."""
    with command():
        from sweep import screen
        from sweep.config.source import Source
        from sweep.config.wandb import translate

        text, notes = translate(Source.read(file))
        print(text, end="")
        if not sys.stdout.isatty():  # or else they are on the screen already, as comments
            for note in notes:
                screen.say(f"Note: {note}", "yellow")


@app.command()
def schema() -> None:
    """Print the sweep file's JSON Schema, for an editor."""
    with command():
        from sweep.config.schema import json_schema
        from sweep.values import strict_json

        print(strict_json(json_schema()))


data_app = typer.Typer(help="Get the data sets that studies use.", no_args_is_help=True)

DataName = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="Such as protoroles or blm-agr.", autocompletion=options.datasets
    ),
]


@data_app.command(no_args_is_help=True)
def fetch(name: DataName) -> None:
    """Download a data set into SWEEP_DATA, and check it."""
    with command():
        from sweep import screen
        from sweep.config import datasets

        dataset = datasets.find_dataset(name)
        paths = datasets.fetch(dataset)
        if dataset.credit:
            screen.say(dataset.credit)
        print(*paths, sep="\n")
