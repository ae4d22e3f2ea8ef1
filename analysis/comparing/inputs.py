"""A table, a spec and a design, checked against each other and read into arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.comparing import selection
from analysis.comparing.arms import NULL, find_arms, with_null_arm
from analysis.comparing.goals import guess_goal
from analysis.comparing.pairing import Pairing, find_pairing, grid_of
from analysis.comparing.regression import Sample
from analysis.comparing.selection import Range, Selection, passing
from analysis.errors import InputError
from analysis.runs.columns import Column, read_column
from analysis.runs.names import find_column, require_column, short_name
from analysis.runs.origin import Origin, read_origin
from analysis.runs.tidying import tidy
from analysis.runs.values import label_order
from analysis.spec import Design, OneOf, Outcome, Spec, named_columns

MOST_ARMS_CHECKED = 20
"""Beyond this, whatever refits or resamples for each arm is left out."""

_ONE_ARM = "all runs"
_MOST_DESCRIBED = 8
_MOST_SUBGROUPS = 30


@dataclass(frozen=True, eq=False)
class Inputs:
    """`spec` and `design` are completed with what the table shows."""

    runs: pd.DataFrame
    spec: Spec
    design: Design
    origin: Origin
    columns: Mapping[str, Column]
    factor: Column
    levels: Mapping[str, Any]  # each arm's name and value, baseline first
    pairing: Pairing | None
    eligible: Selection  # the runs before the ranges of `keep`
    ranges: Mapping[str, Range]
    kept: Selection
    has_named_outcomes: bool

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self.levels)

    @property
    def is_paired(self) -> bool:
        return self.pairing is not None and self.pairing.is_paired

    def spoken(self, arm: str) -> str:
        """An arm in a sentence. A word such as OC speaks for itself, but 0.1 or True does not."""
        is_word = label_order(arm)[0] and arm not in ("True", "False", NULL)
        return arm if is_word else f"{self.spec.compare} = {arm}"

    def usable(self, name: str, outcome: Outcome, kept: Selection) -> Selection:
        controls = [self.columns[control] for control in outcome.controls]
        split = None if outcome.above_median is None else self.columns[outcome.above_median]
        return selection.for_outcome(kept, self.columns[name], controls, split)

    def sample(self, name: str, outcome: Outcome, used: Mask) -> Sample:
        controls = [self.columns[control] for control in outcome.controls]
        return Sample(
            self.columns[name].numbers[used],
            self.factor.labels[used],
            {c.name: (c.labels if c.categorical else c.numbers)[used] for c in controls},
            None if self.pairing is None else self.pairing.groups[used],
            np.flatnonzero(used),
        )


def read_inputs(runs: pd.DataFrame, asked: Spec, design: Design) -> Inputs:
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
    settings = {find_column(runs, name) for name in design.parameters}
    for name in {c for outcome in spec.outcomes.values() for c in outcome.controls} | {*spec.by}:
        if columns[name].categorical or (name in spec.by and find_column(runs, name) in settings):
            columns[name] = replace(with_null_arm(columns[name], finished.kept), categorical=True)
    factor = _one_arm(len(runs)) if spec.compare is None else columns[spec.compare]
    factor = with_null_arm(factor, finished.kept)

    eligible, ranges, wanted = _eligible(runs, spec, columns, factor, finished)
    kept = selection.within(eligible, columns, ranges)
    _require_usable(spec, columns, kept.kept)
    return Inputs(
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
    wanted = Selection(np.ones(len(runs), dtype=bool))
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
        place = find_column(runs, objective.metric)
        same = [name for name in outcomes if place is not None and find_column(runs, name) == place]
        is_wanted = not outcomes or (spec.compare is None and place is not None)
        for name in same or [objective.metric] * is_wanted:
            outcome = outcomes.get(name, Outcome())
            outcomes[name] = outcome.model_copy(update={"goal": outcome.goal or objective.goal})
    if outcomes or spec.compare is not None:
        return outcomes
    settings = {find_column(runs, name) for name in design.parameters}
    results = [header for header in origin.results if find_column(runs, header) not in settings]
    varying = [header for header in results if runs[header].nunique() > 1] or results
    names = sorted((short_name(runs, h) for h in varying), key=lambda name: not guess_goal(name))
    return dict.fromkeys(names[:_MOST_DESCRIBED], Outcome())


def _one_arm(count: int) -> Column:
    return read_column(pd.DataFrame({"arm": [_ONE_ARM] * count}), "arm")
