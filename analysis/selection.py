"""Which runs enter each comparison, and why each of the others does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.columns import Column, Labels, Mask
from analysis.delimited import fold
from analysis.values import label

_FINISHED = {"finished", "complete", "completed", "done", "ok", "success", "succeeded"}
_UNFINISHED = {
    "pending": "not run yet",
    "running": "still running",
    "failed": "failed",
    "pruned": "pruned",
}


@dataclass(frozen=True)
class Drop:
    row: int
    reason: str
    value: object


@dataclass(frozen=True)
class Selection:
    """The runs still in, and the first reason that took out each of the others."""

    kept: Mask
    drops: tuple[Drop, ...] = ()

    def without(self, runs: Mask, reason: str, values: Labels) -> "Selection":
        drops = [Drop(int(row), reason, values[row]) for row in np.flatnonzero(runs & self.kept)]
        return Selection(self.kept & ~runs, (*self.drops, *drops))


def finished_runs(status: Column) -> Selection:
    """All runs, if the table has no `status` or uses that name for something else."""
    selection = Selection(np.ones(len(status.labels), dtype=bool))
    states = np.array([fold(state).rstrip(".") for state in status.labels], dtype=object)
    if not set(states) & {*_FINISHED, *_UNFINISHED}:
        return selection
    for state in sorted(set(states) - _FINISHED):
        reason = _UNFINISHED.get(state, f"status is {state or 'missing'}")
        selection = selection.without(states == state, reason, status.values)
    return selection


def with_label(selection: Selection, column: Column) -> Selection:
    return selection.without(column.labels == "", f"{column.name} is missing", column.values)


def within(selection: Selection, column: Column, low: float, high: float) -> Selection:
    name, numbers, values = column.name, column.numbers, column.values
    return (
        _with_number(selection, column)
        .without(numbers < low, f"{name} is below {label(low)}", values)
        .without(numbers > high, f"{name} is above {label(high)}", values)
    )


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


def without_lone_runs(selection: Selection, arm: Column, sizes: Mapping[str, int]) -> Selection:
    """An arm's only run has leverage 1, which would spoil the errors of all the other arms."""
    alone = np.array([sizes.get(name) == 1 for name in arm.labels], dtype=bool)
    return selection.without(alone, "the only run of its arm", arm.values)


def _with_number(selection: Selection, column: Column) -> Selection:
    selection = selection.without(column.words, f"{column.name} is not a number", column.values)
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
    return selection.without(column.numbers <= median, reason, column.values)
