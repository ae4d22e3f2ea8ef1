"""The commands that list, show and delete stored trials."""

from typing import Annotated

import typer

from sweep.cli.options import FAILED, AsJson, Name, command

app = typer.Typer()


@app.command()
def trials(
    name: Name,
    sort: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The best first if the column has a goal, or else the least. -COLUMN reverses.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List trials, with their parameters and main results."""
    with command():
        from sweep import screen
        from sweep.results import listing, standing, trial
        from sweep.results.stored import find_sweep
        from sweep.values import strict_json

        found = listing.listing(stored := find_sweep(name).masked(), sort)
        if as_json:
            print(strict_json([trial.as_json(each) for each in found]))
        else:
            print(listing.as_table(stored, found, sort), flush=True)
            for leader in standing.leaders(stored):
                screen.say(screen.printable(str(leader)))


@app.command()
def inspect(
    name: Name,
    trial: Annotated[
        str, typer.Argument(metavar="TRIAL", help="A key, a unique start of one, or a run's name.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show one trial: its results, command, output and files."""
    with command():
        from sweep.results.inspection import as_page, inspection
        from sweep.results.stored import find_sweep
        from sweep.values import strict_json

        facts = inspection(find_sweep(name), trial)
        print(strict_json(facts) if as_json else as_page(facts))


@app.command()
def delete(
    name: Name,
    stale: Annotated[
        bool, typer.Option("--stale", help="Only the trials that have left the plan.")
    ] = False,
    mlflow: Annotated[
        bool, typer.Option("--mlflow", help="Also its runs at MLFLOW_TRACKING_URI.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete a stored sweep, with its files and MLflow runs."""
    with command(interrupted="Interrupted. The same command deletes what is left."):
        from sweep.driver.delete import delete

        if not delete(name, stale, mlflow, yes):
            raise typer.Exit(FAILED)
