"""`sweep data`."""

from typing import Annotated

import typer

from sweep.cli.parts import command

app = typer.Typer(help="Get the data sets that studies use.", no_args_is_help=True)


@app.command()
def fetch(name: Annotated[str, typer.Argument(help="Such as protoroles or blm-agr.")]) -> None:
    """Download a data set into SWEEP_DATA, and check it."""
    with command():
        from sweep import fetching, screen

        dataset = fetching.find_dataset(name)
        paths = fetching.fetch(dataset)
        if dataset.credit:
            screen.say(dataset.credit)
        print(*paths, sep="\n")
