"""The commands that hand over what a stored sweep found."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sweep.cli.parts import AsJson, Name, command
from sweep.study import InputError

app = typer.Typer()

Metric = Annotated[
    str | None, typer.Option(metavar="RESULT", help="Rank by this, in place of the objective.")
]
Goal = Annotated[
    Literal["minimize", "maximize"] | None, typer.Option(help="Which way --metric is better.")
]
_OPTUNA_SUFFIXES = (".db", ".sqlite", ".sqlite3")


@app.command()
def best(name: Name, metric: Metric = None, goal: Goal = None, as_json: AsJson = False) -> None:
    """Print the best parameters, for each arm or grid cell."""
    with command():
        from sweep import screen
        from sweep.searching.ranking import best_of_each_group, chosen_objective
        from sweep.stored import find_sweep
        from sweep.values import strict_json

        stored = find_sweep(name)
        found = best_of_each_group(stored, chosen_objective(stored, metric, goal))
        if as_json:
            print(strict_json([vars(each) for each in found]))
            return
        print("---\n".join(each.as_yaml() for each in found), end="")
        if found[0].candidates > 1:
            screen.say(
                "The best of many was partly lucky. For a value to report, run it again under "
                "another `seed`, since the same one repeats these trials' seeds."
            )


@app.command()
def export(
    name: Name,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .csv or .parquet table, or a .db for Optuna.")
    ],
    metric: Metric = None,
    goal: Goal = None,
) -> None:
    """Write the run table, or an Optuna storage.

    A table gets its sweep file beside it, where `sweep analyze` finds it.
    """
    with command():
        from sweep import screen
        from sweep.reporting.exporting import export_sweep, sweep_file_beside
        from sweep.stored import find_sweep

        if out.suffix.lower() in _OPTUNA_SUFFIXES:
            from sweep.searching.ranking import chosen_objective
            from sweep.searching.storage import export_storage

            stored = find_sweep(name)
            export_storage(stored, chosen_objective(stored, metric, goal), out)
            screen.say(f"Wrote {out}. To see it: optuna-dashboard sqlite:///{out}")
        elif metric or goal:
            raise InputError("--metric and --goal are for an Optuna storage: --out NAME.db.")
        else:
            export_sweep(find_sweep(name), out)
            screen.say(f"Wrote {out} and {sweep_file_beside(out)}.")
