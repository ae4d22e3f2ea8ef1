"""The commands that hand over stored runs, and draw conclusions from them."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from sweep.cli import options
from sweep.cli.options import AsJson, Name, command
from sweep.study import InputError

app = typer.Typer()

Runs = Annotated[
    list[str],
    typer.Argument(
        metavar="NAME|TABLE...",
        help="A stored sweep, an MLflow experiment, or a CSV, JSON, Parquet or xlsx file. "
        "Several are pooled, with a `sweep` column.",
        autocompletion=options.runs,
    ),
]
SpecFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Use this file's `analysis` block.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="As in --set analysis.compare=arch."),
]


@app.command()
def analyze(
    runs: Runs,
    spec: SpecFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: NAME-report.")
    ] = None,
    overrides: Changes = None,
    verbose: options.Verbose = False,
) -> None:
    """Compare runs, yours or anyone's, and write a report.

    \b
    sweep analyze runs.csv --set analysis.compare=arch --set analysis.outcomes=loss
    """
    with command():
        from sweep import masking, screen

        masking.preload()
        from analysis.io.tables import file_and_sheet, without_gz
        from sweep.config.source import parse_overrides
        from sweep.results.pooling import gather
        from sweep.results.question import Question
        from sweep.results.report import report
        from sweep.results.subject import is_table

        question = Question(spec, parse_overrides(overrides or []))
        tables = {name: file_and_sheet(name)[0] for name in runs if is_table(name)}
        stems = [without_gz(tables[name]).stem if name in tables else name for name in runs]
        # An experiment's name is often a path.
        out = out or Path(re.sub(r"[/\\]+", "-", "+".join(stems)).lstrip("-")[:60] + "-report")
        written = [(out / f"{name}.csv").resolve() for name in ("runs", "excluded", "effects")]
        for table in tables.values():
            if table.resolve() in written:
                raise InputError(f"the report would overwrite {table}. Choose another --out.")
        subject = gather(runs, question)
        report(subject, question, out, verbose)
        if not spec and (key := subject.changed_in_file()):
            screen.say(
                f"Note: this used the `{key}` block that the sweep last ran with. Its file now "
                f"has another. To use that: --spec {subject.file}",
                "yellow",
            )


@app.command()
def power(
    runs: Runs,
    effect: Annotated[
        float | None,
        typer.Option(help="The difference to detect, in the outcome's units. Default: 0.5 sd."),
    ] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each outcome.")
    ] = None,
    standardised: Annotated[
        bool, typer.Option("--standardised", help="--effect is in standard deviations.")
    ] = False,
    spec: SpecFile = None,
    overrides: Changes = None,
    as_json: AsJson = False,
) -> None:
    """Say how many draws would detect an effect.

    The runs so far are the pilot, and the power is 80%.
    """
    with command():
        import analysis
        from sweep import screen
        from sweep.config.source import parse_overrides
        from sweep.results.pooling import gather
        from sweep.results.question import Question
        from sweep.results.report import answer
        from sweep.values import strict_json

        question = Question(spec, parse_overrides(overrides or []))
        subject = gather(runs, question)
        found = answer(subject, question)
        needed = analysis.power(found.result, effect, outcome=outcome, standardised=standardised)
        if as_json:
            table = needed.table.astype(object)
            print(strict_json(table.where(table.notna(), None).to_dict("records")))
        else:
            screen.out.print(needed)
        subject.record_analysis()
        for note in found.notes:
            screen.say(f"Note: {note}", "yellow")


Metric = Annotated[
    str | None, typer.Option(metavar="RESULT", help="Rank by this, in place of the objective.")
]
Goal = Annotated[
    Literal["minimize", "maximize"] | None, typer.Option(help="Which way --metric is better.")
]
_OPTUNA_SUFFIXES = (".db", ".sqlite", ".sqlite3")


@app.command()
def best(
    name: Name,
    metric: Metric = None,
    goal: Goal = None,
    pareto: Annotated[
        bool, typer.Option("--pareto", help="The settings that no other beats on every goal.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print the best parameters, for each arm and task."""
    with command():
        from sweep import screen
        from sweep.results import ranking
        from sweep.results.stored import find_sweep
        from sweep.values import strict_json

        stored = find_sweep(name).masked()
        if pareto and (metric or goal):
            raise InputError("--pareto uses the sweep file's goals. Leave out --metric and --goal.")
        if pareto:
            front = ranking.front_of(stored)
            print(
                strict_json([*map(vars, front)])
                if as_json
                else ranking.front_as_text(stored, front)
            )
            return
        found = ranking.best_of_each_group(stored, ranking.chosen_objective(stored, metric, goal))
        if as_json:
            print(strict_json([each.as_json() for each in found]))
        else:
            print("---\n".join(each.as_yaml() for each in found), end="", flush=True)
        for note in (note for each in found for note in each.notes()):
            screen.say(screen.printable(note))
        if found[0].candidates > 1 and not as_json:
            fix = "add `confirm: {samples: 10}`, which runs it on fresh seeds"
            if stored.plan.trials[0].stage:
                fix = "see the confirming runs in the report"
            screen.say(f"The best of many was partly lucky. For a value to report, {fix}.")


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
        from sweep.results.export import export_sweep, sweep_file_beside
        from sweep.results.stored import find_sweep

        if out.suffix.lower() in _OPTUNA_SUFFIXES:
            from sweep.results.optuna_export import export_storage
            from sweep.results.ranking import chosen_objective

            stored = find_sweep(name).masked()
            export_storage(stored, chosen_objective(stored, metric, goal), out)
            screen.say(f"Wrote {out}. To see it: optuna-dashboard sqlite:///{out}")
        elif metric or goal:
            raise InputError("--metric and --goal are for an Optuna storage: --out NAME.db.")
        else:
            export_sweep(find_sweep(name).masked(), out)
            screen.say(f"Wrote {out} and {sweep_file_beside(out)}.")
