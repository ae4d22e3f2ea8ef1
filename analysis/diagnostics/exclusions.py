"""What became of the planned runs, and whether the arms fared alike."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.arrays import Mask
from analysis.comparison import Comparison
from analysis.comparison.regression import ALPHA
from analysis.comparison.selection import UNFINISHED, Selection
from analysis.estimators.counts import chi_square_p, fisher_p
from analysis.runs.columns import find_column, read_column
from analysis.runs.statuses import ENDED

LOSSES = ("failed", "pruned", "filtered", "missing")
_WIDE_GAP = 0.25
_FEWEST_LOST = 3


def selection_table(comparison: Comparison, among: Mask | bool = True) -> pd.DataFrame:
    """Each run counts once. `missing` runs lack a value that `keep` or some outcome needs."""
    status, kept, usable = comparison.origin.status, comparison.kept, comparison.usable
    complete = np.all([kept.kept, *(s.kept | s.filtered for s in usable.values())], axis=0)
    fates = {
        "planned": np.ones(len(status), dtype=bool),
        "unfinished": ~np.isin(status, ENDED),
        "failed": status == "failed",
        "pruned": status == "pruned",
        "filtered": kept.filtered,
        "missing": (status == "finished") & ~kept.filtered & ~complete,
        "complete": complete,
    }
    arm = pd.Index(comparison.arms).get_indexer(pd.Index(comparison.factor.labels))
    among = comparison.planned & among
    counts = {
        fate: np.bincount(arm[runs & among & (arm >= 0)], minlength=len(comparison.arms))
        for fate, runs in fates.items()
    }
    return pd.DataFrame(
        {"level": pd.Series(list(comparison.levels.values()), dtype=object), **counts}
    )


def rates_differ(lost: ArrayLike, total: ArrayLike) -> bool:
    """By more than chance, or by so much that it matters even if it is chance.

    >>> rates_differ([5, 20], [68, 68]), rates_differ([5, 8], [68, 68])
    (True, False)
    """
    table = np.column_stack([lost, np.subtract(total, lost)])
    table = table[table.sum(axis=1) > 0]
    if len(table) < 2 or not table.sum(axis=0).all():
        return False
    if len(table) > 2:
        return counts_differ(table)
    is_wide = np.ptp(table[:, 0] / table.sum(axis=1)) >= _WIDE_GAP
    is_clear = fisher_p(table) < ALPHA
    return bool(is_clear or (is_wide and table[:, 0].max() >= _FEWEST_LOST))


def counts_differ(table: ArrayLike) -> bool:
    return chi_square_p(table) < ALPHA


def ended_only(excluded: pd.DataFrame) -> pd.DataFrame:
    """A run that is yet to end is in no comparison, but nothing has dropped it."""
    return excluded[~excluded["reason"].isin(UNFINISHED.values())]


def excluded_table(comparison: Comparison) -> pd.DataFrame:
    factor, runs = comparison.factor, comparison.runs
    selections: dict[str | None, Selection] = {None: comparison.kept}
    for name, selection in comparison.usable.items():
        unused: Mask = ~np.isin(np.arange(len(runs)), comparison.fits[name].sample.rows)
        selections[name] = selection.without(unused, "the only run of its arm", factor.values)
    entries = [
        (row, outcome, drop)
        for outcome, selection in selections.items()
        for row, drop in sorted(
            (row, drop) for drop in selection.drops for row in np.flatnonzero(drop.runs).tolist()
        )
    ]
    rows = np.array([row for row, _, _ in entries], dtype=np.int64)
    levels = None if comparison.spec.compare is None else factor.values[rows]
    table = pd.DataFrame(
        {
            "row": rows + 1,
            "level": pd.Series(levels, dtype=object),
            "outcome": pd.Series([outcome for _, outcome, _ in entries], dtype="str"),
            "reason": pd.Series([drop.reason for _, _, drop in entries], dtype="str"),
            "value": pd.Series([drop.values[row] for row, _, drop in entries], dtype=object),
        },
        index=range(len(rows)),
    )
    if find_column(runs, "trial") is not None:
        table.insert(0, "trial", pd.Series(read_column(runs, "trial").labels[rows], dtype="str"))
    return table
