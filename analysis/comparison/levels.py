"""A column's values as groups of runs: the arms with their baseline, and subgroups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.arrays import Mask
from analysis.errors import InputError, nearest_or_all
from analysis.io.cells import NULLS
from analysis.io.values import as_number, label, label_order, plain, spelling
from analysis.runs.columns import Column

NULL = "null"
_MOST_NUMBERS = 12
_QUARTILES = (0.25, 0.5, 0.75)


def with_null_arm(factor: Column, finished: Mask) -> Column:
    """The factor with its empty cells as an arm, unless they are only results yet to come."""
    empty = factor.nulls
    if not (empty & finished).any():
        return factor
    values, labels = factor.values.copy(), factor.labels.copy()
    values[empty] = labels[empty] = NULL
    return replace(factor, values=values, labels=labels)


def find_arms(factor: Column, baseline: Any) -> dict[str, Any]:
    """Each arm's name and value, baseline first.

    Dropped runs count, so that the baseline does not move as runs finish or a filter changes.
    """
    values = dict(zip(factor.labels, map(plain, factor.values), strict=True))
    names = sorted(set(values) - {""}, key=lambda name: (name != NULL, label_order(name)))
    # With one arm there is nothing to get wrong: the baseline's runs may be yet to come.
    if baseline is not None and len(names) > 1:
        first = _named(baseline, names, factor.name, "baseline")
        names.sort(key=lambda name: name != first)
    return {name: values[name] for name in names}


def among(column: Column, wanted: Sequence[Any]) -> Mask:
    """The runs that have one of the `wanted` values, of which None is an empty cell."""
    names = sorted(set(column.labels) - {""}, key=label_order)
    key = f"keep.{column.name}"
    # Results have no values until a run finishes.
    chosen = {_named(v, names, column.name, key) for v in wanted if v is not None and names}
    if None in wanted:
        chosen |= {"", *(name for name in names if spelling(name) in NULLS)}
    return np.array([name in chosen for name in column.labels], dtype=bool)


def _named(value: Any, names: list[str], column: str, key: str) -> str:
    """The label that a value in the spec stands for."""
    wanted, number = label(value), as_number(value)
    if wanted in names:
        return wanted
    alike = [name for name in names if spelling(name) == spelling(wanted)] or [
        name for name in names if number is not None and as_number(name) == number
    ]
    if len(alike) == 1:
        return alike[0]
    hint = nearest_or_all(wanted, names)
    raise InputError(f"analysis.{key}: no run has `{wanted}` as its `{column}`.{hint}")


def value_groups(column: Column, runs: Mask) -> dict[str, Mask]:
    """Those of `runs` that have each value, or each quarter of the values of a continuous column.

    Runs without a value are in no group, unless the empty cell is a sweep's own setting.
    """
    labels = np.where(column.nulls, NULL, column.labels)
    is_number = runs & np.isfinite(column.numbers)
    numbers = column.numbers[is_number]
    groups = {}
    if len(np.unique(numbers)) > _MOST_NUMBERS:
        quarter = np.searchsorted(np.quantile(numbers, _QUARTILES), column.numbers)
        members = [each for at in range(4) if (each := is_number & (quarter == at)).any()]
        ends = np.array([(column.numbers[m].min(), column.numbers[m].max()) for m in members])
        groups = dict(zip(_range_names(ends.tolist()), members, strict=True))
        runs = runs & ~is_number
    names = sorted(set(labels[runs]) - {""}, key=label_order)
    return groups | {name: runs & (labels == name) for name in names}


def _range_names(ends: list[list[float]]) -> list[str]:
    """With the fewest digits that tell the ranges apart."""
    for digits in range(2, 18):
        short = [[label(float(f"{end:.{digits}g}")) for end in pair] for pair in ends]
        if len({low for low, _ in short}) == len({high for _, high in short}) == len(ends):
            break
    return [" to ".join(dict.fromkeys(pair)) for pair in short]
