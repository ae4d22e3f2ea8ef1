"""The levels of the compared factor, and which one is the baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from analysis.columns import Column, Mask
from analysis.errors import InputError, did_you_mean
from analysis.values import as_number, label, label_order, plain

NULL = "null"
_MOST_LISTED = 10


def with_null_arm(factor: Column, finished: Mask) -> Column:
    """The factor with its empty cells as an arm, unless they are only results yet to come."""
    empty = factor.labels == ""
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
        first = _baseline(factor.name, names, baseline)
        names.sort(key=lambda name: name != first)
    return {name: values[name] for name in names}


def lookalike_notes(factor: str, arms: Sequence[str]) -> Iterator[str]:
    spellings = defaultdict(list)
    for arm in arms:
        spellings[arm.strip().casefold()].append(f'"{arm}"')
    for group in spellings.values():
        if len(group) > 1:
            yield (
                f"{' and '.join(group)} count as separate arms of {factor}. If they are one arm, "
                "spell them alike."
            )


def _baseline(factor: str, names: list[str], baseline: Any) -> str:
    wanted, number = label(baseline), as_number(baseline)
    if wanted in names:
        return wanted
    equal = [name for name in names if number is not None and as_number(name) == number]
    if len(equal) == 1:
        return equal[0]
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    hint = did_you_mean(wanted, names) or f" Use one of: {listed}."
    raise InputError(f"analysis.baseline: no run has `{wanted}` as its `{factor}`.{hint}")
