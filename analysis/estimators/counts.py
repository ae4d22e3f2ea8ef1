"""Whether the rows of a table of counts differ, without `scipy.stats`, which loads slowly."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


def chi_square_p(table: ArrayLike) -> float:
    """Pearson's test, with Yates's correction for 2 × 2. No row or column may be empty."""
    counts = np.asarray(table)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    gaps = (np.abs(counts - expected) - 0.5 * (df == 1)).clip(0)
    return float(special.chdtrc(df, (gaps**2 / expected).sum())) if df else 1.0


def fisher_p(table: ArrayLike) -> float:
    """For 2 × 2: the chance of any table with these margins that is no likelier than this one."""
    (a, b), (c, d) = np.asarray(table)
    moved = np.arange(-min(a, d), min(b, c) + 1)
    logs = -special.gammaln(np.array([a + moved, b - moved, c - moved, d + moved]) + 1).sum(axis=0)
    return float(special.softmax(logs)[logs <= logs[min(a, d)] + 1e-9].sum())
