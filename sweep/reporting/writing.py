"""The comparison on the screen, and the report's files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import analysis
from analysis.report import collecting_rarely
from sweep import screen
from sweep.loading.study import load_study
from sweep.planning import yaml12
from sweep.reporting.answering import answer
from sweep.reporting.design import as_written
from sweep.reporting.exporting import describe_table
from sweep.reporting.request import Request
from sweep.reporting.subject import Subject, of_sweep
from sweep.stored import StoredSweep
from sweep.study import InputError


def report_sweep(stored: StoredSweep, out: Path) -> None:
    """As the sweep's own file asks."""
    report(of_sweep(stored), Request(), out)


def report(subject: Subject, request: Request, out: Path) -> None:
    found = answer(subject, request)
    screen.out.print(analysis.summary(found.result))
    subject.record_look()
    for note in found.notes:
        screen.say(f"Note: {note}", "yellow")
    asking = found.asked.source
    question = {key: asking.data[key] for key in ("analysis", "objective") if key in asking.data}
    used = subject.own.source.data | question
    shown = yaml12.dump(used) if request.spec else asking.text
    page = analysis.write_report(
        found.result,
        out,
        title=subject.title,
        notes=found.notes,
        sections=_study_sections(subject, found.result.kept),
        sweep_file=shown if used else None,
        curves=subject.curves(found.result.spec),
        provenance=subject.provenance,
    )
    # So that the report's own table can be analysed again, with its design and caveats.
    described = used | {"name": subject.title} | as_written(found.design)
    describe_table(out / "runs.csv", described, found.caveats, subject.provenance)
    screen.say(f"Report: {page}")


def _study_sections(subject: Subject, kept: pd.DataFrame) -> Sequence[analysis.Section]:
    """The comparison does not depend on the study's code, so it goes ahead without."""
    if subject.study is None:
        return []
    try:
        study = load_study(subject.study, subject.own.source.folder)
        if not study.defines("report"):
            return []
        with study.surroundings(), collecting_rarely():
            returned = study.call("report", kept.copy(), subject.files) or []
        sections = returned if isinstance(returned, list | tuple) else [returned]
        if not all(isinstance(section, analysis.Section) for section in sections):
            raise InputError("the study's `report` must return a list of analysis.Section.")
    except InputError as error:
        screen.warn(f"the report lacks the study's own sections: {error}")
        return []
    return sections
