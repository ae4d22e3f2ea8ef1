"""A subject and a request in; the analysis out, with bad input traced to its file."""

from dataclasses import dataclass

import pandas as pd

import analysis
from analysis.errors import RowError, did_you_mean
from analysis.runs import find_column
from analysis.spec import named_columns
from sweep.reporting.design import declared_design
from sweep.reporting.instructions import Instructions
from sweep.reporting.request import Request
from sweep.reporting.subject import Subject
from sweep.study import InputError


@dataclass(frozen=True)
class Answer:
    result: analysis.Analysis
    asked: Instructions
    design: analysis.Design
    caveats: list[str]
    """Those that stay true of the table, wherever it goes."""
    notes: list[str]
    """The caveats, and what the user can do about the runs now."""


def answer(subject: Subject, request: Request) -> Answer:
    asked = request.asking(subject.own.source)
    design = _design(subject, asked)
    # What the user asks for now must exist, but what the sweep file named may await a backfill.
    awaited = _absent_measures(subject.runs, subject.own.spec)
    absent = [name for name in _absent_measures(subject.runs, asked.spec) if name in awaited]
    runs = subject.runs.reindex(columns=[*subject.runs, *absent]) if absent else subject.runs
    try:
        result = analysis.analyze(runs, asked.spec, design)
    except RowError as error:
        raise InputError(f"{subject.place(error.row)}: {error.problem}") from None
    except analysis.InputError as error:
        raise InputError(f"{asked.source.label}: {error}") from None
    caveats = list(dict.fromkeys([*subject.notes, *asked.file.notes]))
    notes = [*caveats]
    if absent:
        notes.append(_how_to_get(absent, subject, asked.spec))
    return Answer(result, asked, design, caveats, notes)


def _how_to_get(absent: list[str], subject: Subject, spec: analysis.Spec) -> str:
    hint = did_you_mean(absent[0], map(str, subject.runs)) if len(absent) == 1 else ""
    curves = subject.curves(spec)
    if curves is not None and curves["name"].isin(absent).any():
        hint = " A logged curve is no result: return the value from `train` or `measure`."
    names = ", ".join(f"`{name}`" for name in absent)
    return f"No run has {names}.{hint} `sweep backfill` computes missing measures."


def _design(subject: Subject, asked: Instructions) -> analysis.Design:
    """The runs' own, or for a bare table that of --spec, with whatever the user corrects."""
    declared = declared_design(asked, subject.runs)
    design = subject.design if subject.own.source.data else declared
    changes = {"objective": declared.objective or design.objective}
    if given := asked.file.design:
        changes |= {key: getattr(given, key) for key in given.model_fields_set}
    return design.model_copy(update=changes)


def _absent_measures(runs: pd.DataFrame, spec: analysis.Spec) -> list[str]:
    """Among the outcomes and the columns that their fits use."""
    if "status" not in runs or not (runs["status"] == "finished").any():
        return []
    names = dict.fromkeys(name for key, name in named_columns(spec) if key.startswith("outcomes"))
    return [name for name in names if find_column(runs, name) is None]
