"""Runs that are near-copies of each other, as when a script ignores its seed or its arm."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.ranking import folds_among
from analysis.runs.columns import find_column, find_columns

if TYPE_CHECKING:
    from analysis.comparison import Comparison

_SEED_NOISE, _SHARE_OF_SEARCH = 3e-4, 0.05
"""Below this share of a result's size and of the search's spread, only the hardware has varied."""
_SHARE_OF_SEEDS, _SHARE_OF_DRAWS = 0.25, 0.02
"""Of the spread between pairs, which differ in their seeds alone or in drawn settings too."""


def why_copies(comparison: "Comparison") -> str:
    """Why no test of these runs would hold, if that is so for every outcome."""
    design, runs, factor = comparison.design, comparison.runs, comparison.spec.compare
    if not (factor and design.unconfirmed and comparison.pairing and len(comparison.arms) > 1):
        return ""
    tables = {
        name: pd.Series(sample.outcome)
        .groupby([sample.clusters, sample.arm])
        .mean()
        .unstack()
        .dropna()
        for name, sample in comparison.samples.items()
    }
    tables = {
        n: table for n, table in tables.items() if len(table) > 2 and np.ptp(table.to_numpy())
    }
    if not tables or any(table.shape[1] < 2 for table in tables.values()):
        return ""
    varied = {find_column(runs, c.name) for c in comparison.varying_parameters(with_factor=False)}
    are_repeats = comparison.is_confirmed or varied <= find_columns(runs, design.average_over)
    folds = folds_among(design.average_over)
    if (
        are_repeats
        and "seed" in design.unconfirmed
        and all(
            (table.std() < _seed_noise(comparison, name, table)).all()
            for name, table in tables.items()
        )
    ):
        return (
            f"the {'confirming ' * comparison.is_confirmed}runs of each arm are near-copies of "
            "each other, so the code seems to ignore its seed. Have it use the trial's, and raise "
            "`version`"
        ) + f". If nothing in it is random, add `pair_by: [{', '.join(folds)}]`" * bool(folds)
    share = _SHARE_OF_SEEDS if are_repeats else _SHARE_OF_DRAWS
    if find_column(runs, factor) in find_columns(runs, design.unconfirmed) and all(
        np.sqrt(np.mean(np.ptp(table.to_numpy(), axis=1) ** 2)) < share * table.std().min()
        for table in tables.values()
    ):
        return (
            f"the arms are near-copies of each other, and nothing confirmed that the program got "
            f"`{factor}`. Check with `sweep debug` that it does"
        )
    if not any(np.ptp(table.to_numpy(), axis=1).any() for table in tables.values()):
        return f"the arms give exactly the same results, so the code seems not to use `{factor}`"
    return ""


def _seed_noise(comparison: "Comparison", name: str, table: pd.DataFrame) -> float:
    """The least that a seed would be expected to change."""
    least = _SEED_NOISE * float(np.abs(table.to_numpy()).max())
    searched = comparison.search and comparison.search.samples.get(name)
    return (
        min(least, _SHARE_OF_SEARCH * float(searched.outcome.std()))
        if searched and len(searched.outcome) > 3
        else least
    )
