"""A column's values as a few ordered groups."""

import numpy as np

from analysis.arrays import Mask
from analysis.comparing.arms import NULL
from analysis.runs.columns import Column
from analysis.runs.values import label, label_order

_MOST_NUMBERS = 12
_QUARTILES = (0.25, 0.5, 0.75)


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
