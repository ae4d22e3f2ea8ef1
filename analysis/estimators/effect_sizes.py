"""How large a difference is, in terms that do not depend on the outcome's units."""

import math

import numpy as np

from analysis.arrays import Floats

ROUNDING = 16 * np.finfo(np.float64).eps


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """With the sample's n − 1, and NaN where there are too few values. Squares do not overflow."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else math.nan), math.nan
    size = float(np.abs(values).max())
    if not size or np.ptp(values / size) <= ROUNDING:
        return float(values[0]), 0.0
    unit = math.ldexp(0.5, math.frexp(size)[1])  # a power of two divides exactly
    return float(np.mean(values / unit)) * unit, float(np.std(values / unit, ddof=1)) * unit


def pooled_sd(one: Floats, other: Floats) -> float:
    """The spread within two arms, which is the unit of Cohen's d. NaN if there is none.

    >>> pooled_sd(np.array([1.0, 3, 5]), np.array([10.0, 12, 14]))
    2.0
    """
    df = len(one) + len(other) - 2
    parts = [mean_and_sd(arm)[1] * math.sqrt((len(arm) - 1) / df) for arm in (one, other)]
    return math.hypot(*parts) or math.nan


def probability_higher(one: Floats, other: Floats) -> float:
    """That a value of `one` exceeds a value of `other`. A tie counts half.

    >>> probability_higher(np.array([2.0, 4]), np.array([1.0, 2]))
    0.875
    """
    return float(shares_below(one, other).mean())


def shares_below(one: Floats, other: Floats) -> Floats:
    """For each value of `one`, the share of `other` that it exceeds."""
    ordered = np.sort(other)
    below = np.searchsorted(ordered, one, "left") + np.searchsorted(ordered, one, "right")
    return below / (2 * len(other))
