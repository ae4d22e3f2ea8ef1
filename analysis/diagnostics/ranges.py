"""Whether each range that was searched holds its best value, and a better range if not."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Mask
from analysis.comparison.cells import Cell
from analysis.diagnostics.best_by_budget import Search
from analysis.estimators.edges import BEST, FEWEST_TRIALS, crowded_edge
from analysis.io.values import as_number, label
from analysis.runs.columns import Column, find_column
from analysis.spec import Searched

_MOST_LISTED = 8
_WIDE = 20
_SHARE = re.compile(
    r"drop|momentum|beta_?[12]|smoothing|fraction|ratio\b|subsample|colsample", re.I
)
_AMOUNT = re.compile(r"decay|warm_?up|noise|penalty|\b(l1|l2|wd)\b", re.I)


class Range(NamedTuple):
    """One parameter in one cell."""

    cell: Cell
    column: Column
    space: Searched
    is_observed: bool  # since the design does not say what was searched
    edge: str
    best: Floats  # the parameter's values in the best trials


def find_ranges(search: Search | None) -> list[Range]:
    """Of each numeric parameter that took three values or more."""
    if search is None or search.comparison.has_many_arms:
        return []
    return [each for cell in search.cells for each in _ranges(search, cell)]


def range_table(search: Search | None, ranges: list[Range]) -> pd.DataFrame:
    if search is None:
        return pd.DataFrame(columns=["level", "parameter", "edge"])
    rows = [(each.cell, {"parameter": each.column.name, "edge": each.edge}) for each in ranges]
    return search.table(rows, ["parameter", "edge"])


def _ranges(search: Search, cell: Cell) -> Iterator[Range]:
    found, terms = [], {}
    for column in search.parameters:
        places = np.full(len(cell.runs), 0.5)
        for space, runs, is_observed in spaces(search, column, cell.runs):
            runs = runs & np.isfinite(column.numbers)
            if len(np.unique(column.numbers[runs])) > 2 and runs.sum() >= FEWEST_TRIALS:
                places[runs] = _positions(space, column.numbers[runs])
                found.append((column, space, runs, is_observed, places))
                terms[column.name] = np.column_stack([places, places**2])
        if column.name not in terms and len(words := set(column.labels[cell.runs])) <= _MOST_LISTED:
            terms[column.name] = np.column_stack([column.labels == w for w in sorted(words)]) * 1.0
    for column, space, runs, is_observed, places in found:
        others = {name: each[runs] for name, each in terms.items() if name != column.name}
        edge = crowded_edge(places[runs], search.scores[runs], others)
        best = np.argsort(-search.scores[runs], kind="stable")[: min(BEST, runs.sum() // BEST)]
        yield Range(cell, column, space, is_observed, edge, column.numbers[runs][best])


def spaces(search: Search, column: Column, runs: Mask) -> Iterator[tuple[Searched, Mask, bool]]:
    """What some of `runs` could have had, those runs, and whether their own values stand in."""
    table, space = search.comparison.runs, search.comparison.design.space
    place = find_column(table, column.name)
    declared = [each for each in space if find_column(table, each.parameter) == place]
    runs = runs & (column.labels != "")
    for each in declared:
        holds = [search.conditions[name] == label(value) for name, value in each.where.items()]
        if (members := np.all([runs, *holds], axis=0)).any():
            has_ends = each.values or (each.low is not None and each.high is not None)
            yield (each if has_ends else _observed(column, members)), members, not has_ends
    if not declared and runs.any():
        yield _observed(column, runs), runs, True


def _observed(column: Column, runs: Mask) -> Searched:
    values = dict(zip(column.labels[runs], column.values[runs], strict=True))
    numbers = column.numbers[runs & np.isfinite(column.numbers)]
    if not len(numbers) or len(values) <= min(_MOST_LISTED, runs.sum() - 1):
        return Searched(parameter=column.name, values=list(values.values()))
    low, high, middle = float(numbers.min()), float(numbers.max()), float(np.median(numbers))
    log = low > 0 and middle < (math.sqrt(low * high) + (low + high) / 2) / 2 and high > 5 * low
    return Searched(parameter=column.name, low=low, high=high, log=log)


def ends(space: Searched) -> tuple[float, float, bool]:
    """The least and the greatest number, and whether they are best seen on a logarithmic scale."""
    if space.low is not None and space.high is not None:
        return space.low, space.high, space.log
    low, high = map(float, _listed(space)[[0, -1]])
    return low, high, 0 < _WIDE * low <= high


def _listed(space: Searched) -> Floats:
    numbers = np.array([as_number(value) for value in space.values], dtype=np.float64)
    return np.unique(numbers[np.isfinite(numbers)])


def _positions(space: Searched, numbers: Floats) -> Floats:
    if space.values:
        listed = np.union1d(_listed(space), numbers)
        return np.searchsorted(listed, numbers) / (len(listed) - 1)
    low, high, log = ends(space)
    scaled = np.array([low, high, *numbers])
    scaled = np.log(scaled) if log and scaled.min() > 0 else scaled / 2
    return np.asarray((scaled[2:] - scaled.min()) / np.ptp(scaled))


def proposal(found: Range) -> tuple[float, float] | None:
    """A range as wide as the old, around its edge. None if the parameter can go no further."""
    low, high, log = ends(found.space)
    name, numbers = found.column.name, found.column.numbers[found.cell.runs]
    is_count = bool((numbers[np.isfinite(numbers)] % 1 == 0).all()) and low >= 0
    is_share = bool(_SHARE.search(name)) and low >= 0 and high <= 1
    middle = math.sqrt(low * high) if log else low / 2 + high / 2
    near = (high - low) / 20 * (found.is_observed and not log and not found.space.values)
    if found.edge == "high":
        if is_share and high >= 1 - near / 5:
            return None
        further = high * (high / middle) if log else high + (high - middle)
        new = middle, min(further, 1 - (1 - high) / 10) if is_share else further
    else:
        stops_at_zero = is_share or _AMOUNT.search(name)
        if (is_count and low <= 1) or (stops_at_zero and 0 <= low <= near):
            return None
        further = low * (low / middle) if log else low - (middle - low)
        floor = 1 if is_count else 0 if stops_at_zero else low / 10 if low > 0 else -math.inf
        new = max(further, floor), middle
    return (math.floor(new[0]), math.ceil(new[1])) if is_count else new
