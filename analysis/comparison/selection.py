"""Which runs enter each comparison, and why each of the others does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.arrays import Labels, Mask
from analysis.comparison.levels import NULL, among
from analysis.errors import InputError
from analysis.io.values import label
from analysis.runs.columns import Column, read_column
from analysis.spec import OneOf

Range = tuple[float, float]

UNFINISHED = {"pending": "not run yet", "running": "still running"}


@dataclass(frozen=True, eq=False)
class Drop:
    """The runs that one reason took out. `values` has the cell at fault for every run."""

    runs: Mask
    reason: str
    values: Labels
    is_chosen: bool  # by the spec, rather than for want of a value


@dataclass(frozen=True, eq=False)
class Selection:
    """The runs still in, and the first reason that took out each of the others."""

    kept: Mask
    drops: tuple[Drop, ...] = ()

    @classmethod
    def of_all(cls, count: int) -> "Selection":
        return cls(np.ones(count, dtype=bool))

    def without(
        self, runs: Mask, reason: str, values: Labels, *, is_chosen: bool = False
    ) -> "Selection":
        if not (lost := runs & self.kept).any():
            return self
        return Selection(self.kept & ~lost, (*self.drops, Drop(lost, reason, values, is_chosen)))

    @property
    def filtered(self) -> Mask:
        chosen = [drop.runs for drop in self.drops if drop.is_chosen]
        return np.asarray(np.any([np.zeros_like(self.kept), *chosen], axis=0))


def finished_runs(status: Labels, planned: Mask) -> Selection:
    selection = Selection(planned)
    for state in sorted(set(status) - {"finished"}):
        selection = selection.without(status == state, UNFINISHED.get(state, state), status)
    return selection


def with_label(selection: Selection, column: Column) -> Selection:
    return selection.without(column.labels == "", f"{column.name} is missing", column.values)


def passing(selection: Selection, column: Column, wanted: Range | OneOf) -> Selection:
    """One condition of `keep`."""
    if not isinstance(wanted, OneOf):
        return within(selection, {column.name: column}, {column.name: wanted})
    reason = f"{column.name} is not {alternatives(wanted)}"
    return selection.without(~among(column, wanted.one_of), reason, column.values, is_chosen=True)


def passing_all(runs: pd.DataFrame, keep: Mapping[str, Range | OneOf]) -> Mask:
    selection = Selection.of_all(len(runs))
    try:
        for name, wanted in keep.items():
            selection = passing(selection, read_column(runs, name), wanted)
    except InputError:  # no run has the value yet
        return np.zeros(len(runs), dtype=bool)
    return selection.kept


def alternatives(wanted: OneOf) -> str:
    return " or ".join(label(value) or NULL for value in wanted.one_of)


def within(
    selection: Selection, columns: Mapping[str, Column], ranges: Mapping[str, Range]
) -> Selection:
    for name, (low, high) in ranges.items():
        numbers, values = columns[name].numbers, columns[name].values
        selection = (
            _with_number(selection, columns[name])
            .without(numbers < low, f"{name} is below {label(low)}", values, is_chosen=True)
            .without(numbers > high, f"{name} is above {label(high)}", values, is_chosen=True)
        )
    return selection


def for_outcome(
    kept: Selection, outcome: Column, controls: Sequence[Column], above_median: Column | None
) -> Selection:
    """The kept runs that one outcome's fit can use. The drops are those of this outcome only."""
    selection = replace(kept, drops=())
    if above_median is not None:
        selection = _above_median(selection, above_median)
    selection = _with_finite(selection, outcome)
    for control in controls:
        selection = (with_label if control.categorical else _with_finite)(selection, control)
    return selection


def _with_number(selection: Selection, column: Column) -> Selection:
    return selection.without(np.isnan(column.numbers), f"{column.name} is missing", column.values)


def _with_finite(selection: Selection, column: Column) -> Selection:
    infinite = np.isinf(column.numbers)
    reason = f"{column.name} is infinite"
    return _with_number(selection, column).without(infinite, reason, column.values)


def _above_median(selection: Selection, column: Column) -> Selection:
    selection = _with_finite(selection, column)
    if not selection.kept.any():
        return selection
    median = np.median(column.numbers[selection.kept])
    reason = f"{column.name} is not above its median, {median:.4g}"
    return selection.without(column.numbers <= median, reason, column.values, is_chosen=True)
