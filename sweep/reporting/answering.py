"""A subject and a request in; the analysis out, with bad input traced to its file."""

from dataclasses import dataclass

import pandas as pd

import analysis
from analysis.errors import RowError, did_you_mean
from analysis.runs.names import find_column
from sweep.design import declared_design
from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source
from sweep.reporting.request import Request, measures_in, spec_in
from sweep.reporting.subject import Subject
from sweep.study import InputError


@dataclass(frozen=True)
class Answer:
    result: analysis.Analysis
    asking: Source
    design: analysis.Design
    caveats: list[str]
    """Those that stay true of the table, wherever it goes."""
    notes: list[str]
    """The caveats, and what the user can do about the runs now."""


def answer(subject: Subject, request: Request) -> Answer:
    asking = request.asking(subject.source)
    asked, design = asking.parse(AnalysisFile), _design(subject, asking)
    # What the user asks for now must exist, but what the sweep file named may await a backfill.
    awaited = _absent_measures(subject.runs, spec_in(subject.source))
    absent = [name for name in _absent_measures(subject.runs, spec_in(asking)) if name in awaited]
    runs = subject.runs.reindex(columns=[*subject.runs, *absent]) if absent else subject.runs
    try:
        result = analysis.analyze(runs, spec_in(asking), design)
    except RowError as error:
        raise InputError(f"{subject.place(error.row)}: {error.problem}") from None
    except analysis.InputError as error:
        raise InputError(f"{asking.label}: {error}") from None
    caveats = list(dict.fromkeys([*subject.notes, *asked.notes]))
    notes = [*caveats]
    if absent:
        hint = did_you_mean(absent[0], map(str, subject.runs)) if len(absent) == 1 else ""
        names = ", ".join(f"`{name}`" for name in absent)
        notes.append(f"No run has {names}.{hint} `sweep backfill` computes missing measures.")
    return Answer(result, asking, design, caveats, notes)


def _design(subject: Subject, asking: Source) -> analysis.Design:
    """The runs' own, or for a bare table that of --spec, with whatever the user corrects."""
    declared, given = declared_design(asking, subject.runs), asking.parse(AnalysisFile).design
    design = subject.design if subject.source.data else declared
    changes = {"objective": declared.objective or design.objective}
    if given:
        changes |= {key: getattr(given, key) for key in given.model_fields_set}
    return design.model_copy(update=changes)


def _absent_measures(runs: pd.DataFrame, spec: analysis.Spec) -> list[str]:
    if "status" not in runs or not (runs["status"] == "finished").any():
        return []
    return [name for name in measures_in(spec) if find_column(runs, name) is None]
