"""The runs among which a best setting is sought, such as those of one arm on one data set."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from analysis.arrays import Mask
from analysis.comparison import Comparison
from analysis.comparison.levels import NULL, value_groups
from analysis.comparison.pairing import telling_apart
from analysis.io.values import label_order
from analysis.runs.columns import Column, find_column, find_columns, read_column
from analysis.wording import listed


class Group(NamedTuple):
    """The runs of all arms that share some values. One arm's runs in it are a cell."""

    values: dict[str, str]
    runs: Mask

    @property
    def name(self) -> str:
        return ", ".join(f"{column} = {value}" for column, value in self.values.items())


class Cell(NamedTuple):
    group: Group
    arm: str
    runs: Mask


def groups_by(comparison: Comparison, names: Sequence[str]) -> list[Group]:
    """Each combination of the columns' values that some planned run has."""
    design, planned = comparison.design, comparison.planned
    axes = find_columns(comparison.runs, [*design.grid, *design.tuned_for, *design.average_over])
    groups = [Group({}, planned)]
    for name in names:
        column = comparison.columns.get(name) or read_column(comparison.runs, name)
        split = _each_value if find_column(comparison.runs, name) in axes else value_groups
        parts = split(column, planned).items()
        groups = [
            Group(group.values | {name: value}, shared)
            for group in groups
            for value, runs in parts
            if (shared := group.runs & runs).any()
        ]
    return groups


def _each_value(column: Column, runs: Mask) -> dict[str, Mask]:
    labels = np.where(column.labels == "", NULL, column.labels)
    return {name: runs & (labels == name) for name in sorted(set(labels[runs]), key=label_order)}


def cell_columns(comparison: Comparison) -> list[str]:
    """Those beside the arm: `by`, and the axes of the grid that have no role."""
    design, runs, by = comparison.design, comparison.runs, comparison.spec.by
    axes = design.tuned_for
    if not axes and has_drawn_parameters(comparison):
        searched = [*(each.parameter for each in design.space), *design.tune]
        taken = find_columns(runs, [*searched, *design.average_over])
        axes = [name for name in design.grid if find_column(runs, name) not in taken]
    keys = [comparison.factor.labels, *(comparison.columns[name].labels for name in by)]
    return [*by, *telling_apart(runs, axes, keys, comparison.planned)]


def has_drawn_parameters(comparison: Comparison) -> bool:
    design, runs = comparison.design, comparison.runs
    return bool(find_columns(runs, design.parameters) - find_columns(runs, design.grid))


def cells_of(comparison: Comparison, groups: Sequence[Group], among: Mask) -> Iterator[Cell]:
    """Those that have any of the runs `among`, and only with those."""
    arms = {arm: among & (comparison.factor.labels == arm) for arm in comparison.arms}
    for group in groups:
        for arm, members in arms.items():
            if (runs := group.runs & members).any():
                yield Cell(group, arm, runs)


def cell_names(comparison: Comparison, cells: Sequence[Cell]) -> str:
    """As in `sgd (dataset = iris and wine) and adam (dataset = iris)`."""
    phrases = []
    for arm in dict.fromkeys(cell.arm for cell in cells):
        first, *rest = (cell.group for cell in cells if cell.arm == arm)
        if len(first.values) == 1:
            where = listed([first.name, *(value for g in rest for value in g.values.values())])
        else:
            where = "; ".join(group.name for group in (first, *rest))
        if comparison.spec.compare is None:
            return where or "the sweep"
        phrases.append(comparison.arm_name(arm) + f" ({where})" * bool(where))
    return listed(phrases)


def tuned_parameters(comparison: Comparison, groups: Sequence[Group]) -> list[Column]:
    """The parameters that are free to vary within a cell."""
    runs, spec = comparison.runs, comparison.spec
    fixed = [*(groups[0].values if groups else []), spec.compare, "seed", *spec.outcomes]
    fixed += comparison.design.average_over
    taken = find_columns(runs, filter(None, fixed))
    names = [name for name in comparison.design.parameters if find_column(runs, name) not in taken]
    return [read_column(runs, name) for name in names]
