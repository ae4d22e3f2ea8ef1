"""A table, a spec and a design, checked against each other and read into arrays."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.comparison import Comparison, selection
from analysis.comparison.levels import find_arms, with_null_arm
from analysis.comparison.pairing import find_pairing, grid_of
from analysis.comparison.selection import Range, Selection, passing
from analysis.errors import InputError
from analysis.runs.columns import (
    Column,
    find_column,
    find_columns,
    names_of_column,
    read_column,
    require_column,
    short_name,
)
from analysis.runs.origin import Origin, read_origin
from analysis.runs.tidying import tidy
from analysis.spec import Design, Goal, OneOf, Outcome, Spec, named_columns

_ONE_ARM = "all runs"
_MOST_DESCRIBED = 8
_MOST_SUBGROUPS = 30
_GOAL_WORDS: dict[Goal, str] = {
    "minimize": "loss error err mse rmse mae perplexity ppl nll wer cer regret latency",
    "maximize": "acc accuracy score f1 auc reward return precision recall bleu rouge r2",
}


def read_inputs(runs: pd.DataFrame, asked: Spec, design: Design) -> Comparison:
    runs = tidy(runs)
    objective = [design.objective.metric] if design.objective else []
    origin = read_origin(runs, list(asked.outcomes) or objective)
    finished = selection.finished_runs(origin.status)
    # Results have no columns until a run finishes.
    if finished.kept.any():
        _require_columns(runs, asked, design)
    if design.parameters:
        origin = replace(origin, guess="")
    design = _completed(design, runs, origin)
    spec = asked.model_copy(update={"outcomes": _outcomes(runs, asked, design, origin)})
    columns = {name: read_column(runs, name) for _, name in named_columns(spec)}
    settings = find_columns(runs, design.parameters)
    for name in {c for outcome in spec.outcomes.values() for c in outcome.controls} | {*spec.by}:
        if columns[name].categorical or (name in spec.by and find_column(runs, name) in settings):
            columns[name] = replace(with_null_arm(columns[name], finished.kept), categorical=True)
    factor = _one_arm(len(runs)) if spec.compare is None else columns[spec.compare]
    factor = with_null_arm(factor, finished.kept)

    eligible, ranges, wanted = _eligible(runs, spec, columns, factor, finished)
    kept = selection.within(eligible, columns, ranges)
    _require_usable(spec, columns, kept.kept)
    return Comparison(
        runs=runs,
        spec=spec,
        design=design,
        origin=origin,
        columns=columns,
        factor=factor,
        levels=find_arms(
            replace(factor, labels=np.where(wanted, factor.labels, "")), spec.baseline
        ),
        pairing=find_pairing(runs, spec, design, factor, factor.labels != ""),
        eligible=eligible,
        ranges=ranges,
        kept=kept,
        has_named_outcomes=bool(asked.outcomes or objective),
    )


def _eligible(
    runs: pd.DataFrame,
    spec: Spec,
    columns: Mapping[str, Column],
    factor: Column,
    finished: Selection,
) -> tuple[Selection, dict[str, Range], Mask]:
    """The runs that the question is about, the ranges left to apply, and the wanted arms' runs."""
    eligible, ranges = selection.with_label(finished, factor), {}
    wanted = Selection.of_all(len(runs))
    for name, condition in spec.keep.items():
        if spec.compare is not None and find_column(runs, name) == find_column(runs, spec.compare):
            eligible, wanted = (passing(s, columns[name], condition) for s in (eligible, wanted))
        elif isinstance(condition, OneOf):
            eligible = passing(eligible, columns[name], condition)
        else:
            ranges[name] = condition
    for name in ranges:
        columns[name].require_numbers(eligible.kept)
    return eligible, ranges, wanted.kept


def _require_usable(spec: Spec, columns: Mapping[str, Column], kept: Mask) -> None:
    for name, outcome in spec.outcomes.items():
        linear = [control for control in outcome.controls if not columns[control].categorical]
        for needed in filter(None, [name, *linear, outcome.above_median]):
            columns[needed].require_numbers(kept)
    for name in spec.by:
        if (count := len(set(columns[name].labels[kept & columns[name].words]))) > _MOST_SUBGROUPS:
            raise InputError(
                f"analysis.by: `{name}` has {count:,} values, and the limit is {_MOST_SUBGROUPS}. "
                "Name a coarser column, or choose values with `keep`."
            )


def _require_columns(runs: pd.DataFrame, spec: Spec, design: Design) -> None:
    for key, name in named_columns(spec):
        require_column(runs, name, f"analysis.{key}")
    for key in ("parameters", "grid", "versions"):
        for name in getattr(design, key):
            require_column(runs, name, f"design.{key}")


def _completed(design: Design, runs: pd.DataFrame, origin: Origin) -> Design:
    grid = design.grid or (grid_of(runs) if origin.is_run_table and not design.parameters else [])
    parameters = [*grid, *(design.parameters or origin.parameters)]
    by_place = {find_column(runs, name): short_name(runs, name) for name in parameters}
    return design.model_copy(
        update={
            "grid": grid,
            "parameters": [name for place, name in by_place.items() if place is not None],
            "versions": design.versions or origin.versions,
            "seconds_per_run": design.seconds_per_run or origin.seconds_per_run,
        }
    )


def _outcomes(runs: pd.DataFrame, spec: Spec, design: Design, origin: Origin) -> dict[str, Outcome]:
    """Those asked for, else the objective. With nothing to test, the results are described."""
    outcomes = dict(spec.outcomes)
    if objective := design.objective:
        has_column = find_column(runs, objective.metric) is not None
        is_wanted = not outcomes or (spec.compare is None and has_column)
        same = names_of_column(runs, objective.metric, outcomes)
        for name in same or [objective.metric] * is_wanted:
            outcome = outcomes.get(name, Outcome())
            outcomes[name] = outcome.model_copy(update={"goal": outcome.goal or objective.goal})
    if outcomes or spec.compare is not None:
        return outcomes
    settings = find_columns(runs, design.parameters)
    results = [header for header in origin.results if find_column(runs, header) not in settings]
    varying = [header for header in results if runs[header].nunique() > 1] or results
    names = sorted((short_name(runs, h) for h in varying), key=lambda name: not guess_goal(name))
    return dict.fromkeys(names[:_MOST_DESCRIBED], Outcome())


def _one_arm(count: int) -> Column:
    return read_column(pd.DataFrame({"arm": [_ONE_ARM] * count}), "arm")


def guess_goal(name: str) -> Goal | None:
    """Which way an outcome is better, as far as its name tells.

    >>> [guess_goal(name) for name in ("val/loss", "Top-1 accuracy", "loss_score", "entropy")]
    ['minimize', 'maximize', None, None]
    """
    words = set(re.split(r"[\W_]+", name.casefold()))
    goals = [goal for goal, signs in _GOAL_WORDS.items() if words & set(signs.split())]
    return goals[0] if len(goals) == 1 else None
