"""`sweep data`."""

from typing import Annotated

import typer

from sweep.cli import completion
from sweep.cli.parts import command

app = typer.Typer(help="Get the data sets that studies use.", no_args_is_help=True)

DataName = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="Such as protoroles or blm-agr.", autocompletion=completion.datasets
    ),
]


@app.command(no_args_is_help=True)
def fetch(name: DataName) -> None:
    """Download a data set into SWEEP_DATA, and check it."""
    with command():
        from sweep import screen
        from sweep.loading import fetching

        dataset = fetching.find_dataset(name)
        paths = fetching.fetch(dataset)
        if dataset.credit:
            screen.say(dataset.credit)
        print(*paths, sep="\n")
