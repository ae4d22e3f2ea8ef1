"""The commands that draw conclusions from runs."""

import re
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli import completion
from sweep.cli.parts import AsJson, command
from sweep.study import InputError

app = typer.Typer()

Runs = Annotated[
    list[str],
    typer.Argument(
        metavar="NAME|TABLE...",
        help="A stored sweep, an MLflow experiment, or a CSV, Parquet or xlsx file. Several are "
        "pooled, with a `sweep` column.",
        autocompletion=completion.runs,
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
) -> None:
    """Compare runs, yours or anyone's, and write a report.

    \b
    sweep analyze runs.csv --set analysis.compare=arch --set analysis.outcomes=loss
    """
    with command():
        from analysis.tables import file_and_sheet
        from sweep import screen
        from sweep.planning.source import parse_overrides
        from sweep.reporting.pooled import gather
        from sweep.reporting.request import Request
        from sweep.reporting.subject import is_table
        from sweep.reporting.writing import report

        request = Request(spec, parse_overrides(overrides or []))
        tables = {name: file_and_sheet(name)[0] for name in runs if is_table(name)}
        stems = [tables[name].stem if name in tables else name for name in runs]
        # An experiment's name is often a path.
        out = out or Path(re.sub(r"[/\\]+", "-", "+".join(stems)).lstrip("-")[:60] + "-report")
        written = [(out / f"{name}.csv").resolve() for name in ("runs", "excluded", "effects")]
        for table in tables.values():
            if table.resolve() in written:
                raise InputError(f"the report would overwrite {table}. Choose another --out.")
        subject = gather(runs, request)
        report(subject, request, out)
        if not spec and subject.file_now_asks_otherwise():
            screen.say(
                "Note: this used the `analysis` block that the sweep last ran with. Its file now "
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
        from sweep.planning.source import parse_overrides
        from sweep.reporting.answering import answer
        from sweep.reporting.pooled import gather
        from sweep.reporting.request import Request
        from sweep.values import strict_json

        request = Request(spec, parse_overrides(overrides or []))
        subject = gather(runs, request)
        found = answer(subject, request)
        needed = analysis.power(found.result, effect, outcome=outcome, standardised=standardised)
        if as_json:
            table = needed.table.astype(object)
            print(strict_json(table.where(table.notna(), None).to_dict("records")))
        else:
            screen.out.print(needed)
        subject.record_look()
        for note in found.notes:
            screen.say(f"Note: {note}", "yellow")
