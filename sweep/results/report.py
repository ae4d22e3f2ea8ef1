"""Handing runs to `analysis`: the comparison on the screen, and the report's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import analysis
from analysis.best_step import curve_name
from analysis.errors import RowError, did_you_mean
from analysis.io import yaml12
from analysis.report import collecting_rarely
from analysis.result import working_ahead
from analysis.runs import find_column, require_column
from analysis.spec import named_columns
from sweep import screen
from sweep.results.design import as_written, declared_design
from sweep.results.export import describe_table
from sweep.results.question import Instructions, Question
from sweep.results.stored import StoredSweep
from sweep.results.subject import Subject, of_sweep
from sweep.scheduler.judge import NEEDS_BEST_STEP
from sweep.store.best_step import MEANS, PREFIX
from sweep.study import InputError
from sweep.worker.loading import load_study

_ROLES = ("tune", "average_over")


@dataclass(frozen=True)
class Answer:
    result: analysis.Analysis
    asked: Instructions
    design: analysis.Design
    lasting_notes: list[str]
    """Those that stay true of the table, wherever it goes."""
    notes: list[str]
    """The same, and what the user can do about the runs now."""


def answer(subject: Subject, question: Question) -> Answer:
    asked = question.asking(subject.own.source)
    design = _design(subject, asked)
    # What the user asks for now must exist, but what the sweep file named may await a backfill.
    awaited = _absent_measures(subject.runs, subject.own.spec)
    absent = [name for name in _absent_measures(subject.runs, asked.spec) if name in awaited]
    runs = subject.runs.reindex(columns=[*subject.runs, *absent]) if absent else subject.runs
    try:
        result = analysis.analyze(runs, asked.spec, design)
    except RowError as error:
        raise InputError(f"{subject.place(error.row)}: {error.problem}") from None
    except InputError as error:
        raise InputError(f"{asked.source.label}: {error}") from None
    lasting = list(dict.fromkeys([*subject.notes, *asked.file.notes]))
    notes = [*lasting]
    if absent:
        notes.append(_how_to_get(absent, subject, asked.spec))
    return Answer(result, asked, design, lasting, notes)


def told_answer(subject: Subject, question: Question) -> Answer:
    """With its notes on the screen."""
    found = answer(subject, question)
    for note in found.notes:
        screen.say(f"Note: {note}", "yellow")
    return found


def _how_to_get(absent: list[str], subject: Subject, spec: analysis.Spec) -> str:
    hint = did_you_mean(absent[0], map(str, subject.runs)) if len(absent) == 1 else ""
    curves = subject.curves(spec)
    if curves is not None and curves["name"].isin(absent).any():
        hint = " A logged curve is no result: return the value from `train` or `measure`."
    names = ", ".join(f"`{name}`" for name in absent)
    if not subject.best_step and all(name.startswith(PREFIX) for name in absent):
        return f"No run has {names}. {NEEDS_BEST_STEP}"
    if all(name.startswith(MEANS) for name in absent):
        return f"No run has {names}, which takes the curve `{curve_name(absent[0])}`."
    return f"No run has {names}.{hint} `sweep backfill` computes missing measures."


def _design(subject: Subject, asked: Instructions) -> analysis.Design:
    """The runs' own, or for a bare table that of --spec, with whatever the user corrects."""
    for key in _ROLES:
        for name in getattr(asked.file, key):
            require_column(subject.runs, name, key)
    declared = declared_design(asked, subject.runs)
    design = subject.design if subject.own.source.data else declared
    changes: dict[str, Any] = {"objective": declared.objective or design.objective}
    if design.tuned_for and design.objective and design.objective != changes["objective"]:
        raise InputError(
            f"the confirmed settings were chosen by {design.objective.metric}, so `objective` "
            "cannot change here. Change it in the sweep file, and run the sweep again."
        )
    changes |= {key: getattr(declared, key) for key in _ROLES if key in asked.source.data}
    changes |= {"best_step": subject.best_step} if subject.best_step else {}
    if given := asked.file.design:
        changes |= {key: getattr(given, key) for key in given.model_fields_set}
    return design.model_copy(update=changes)


def _absent_measures(runs: pd.DataFrame, spec: analysis.Spec) -> list[str]:
    """Among the outcomes and the columns that their fits use."""
    if "status" not in runs or not (runs["status"] == "finished").any():
        return []
    names = dict.fromkeys(name for key, name in named_columns(spec) if key.startswith("outcomes"))
    return [name for name in names if find_column(runs, name) is None]


def report_sweep(stored: StoredSweep, out: Path, verbose: bool = False) -> None:
    """As the sweep's own file asks."""
    report(of_sweep(stored, Question()), Question(), out, verbose)


def report(subject: Subject, question: Question, out: Path, verbose: bool) -> None:
    found = told_answer(subject, question)
    with working_ahead(found.result):
        _show_and_write(found, subject, question, out, verbose)


def _show_and_write(
    found: Answer, subject: Subject, question: Question, out: Path, verbose: bool
) -> None:
    curves = subject.curves(found.result.spec)
    screen.show(analysis.summary(found.result, curves, verbose=verbose))
    subject.record_analysis()
    asking = found.asked.source
    keys = ("analysis", "objective", "best_step", *_ROLES)
    asked = {key: asking.data[key] for key in keys if key in asking.data}
    used = subject.own.source.data | asked
    shown = yaml12.dump(used) if question.spec else asking.text
    page = analysis.write_report(
        found.result,
        out,
        title=subject.title,
        notes=found.notes,
        sections=_study_sections(subject, found.result.kept),
        sweep_file=shown if used else None,
        curves=curves,
        provenance=subject.provenance,
    )
    # So that the report's own table can be analysed again, with its design and notes.
    described = used | {"name": subject.title} | as_written(found.design)
    describe_table(out / "runs.csv", described, found.lasting_notes, subject.provenance)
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
