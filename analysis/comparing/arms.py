"""The levels of the compared factor, and which one is the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.arrays import Mask
from analysis.errors import InputError, nearest_or_all
from analysis.runs.columns import Column
from analysis.runs.values import as_number, label, label_order, plain, spelling
from analysis.text.numerals import NULLS

NULL = "null"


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
