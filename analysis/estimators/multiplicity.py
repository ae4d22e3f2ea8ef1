"""Correcting for the number of tests."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import Floats


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values. A NaN is a test that was not made, and does not count.

    >>> holm([0.04, float("nan"), 0.01, 0.03]).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    # Not statsmodels' `multipletests`, which counts NaN and runs the garbage collector.
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
