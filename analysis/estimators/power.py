"""The power of a two-sided t-test at the 5% level, as a sweep grows or shrinks."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from analysis.estimators.sequential import stopping_chances, t_bounds

MOST_DRAWS = 10**7


class Pilot(NamedTuple):
    """The standard error of an effect after so many draws, lost runs included."""

    draws: float
    se: float
    df: float


def power_at(pilot: Pilot, effect: float, draws: float) -> float:
    growth = draws / pilot.draws
    df = (pilot.df + 1) * growth - 1
    if df < 1:
        return 0.0
    # SciPy's noncentral t gives NaN far out in its tails, where the answer is plain.
    shift = min(abs(effect) / pilot.se * math.sqrt(growth), 1e3)
    critical = stats.t.isf(0.025, df)
    return float(stats.nct.sf(critical, df, shift) + stats.nct.sf(critical, df, -shift))


def with_looks(
    pilot: Pilot, effect: float, looks: Sequence[int], alpha: float
) -> tuple[float, float]:
    """The mean draws and the power of a rule that stops at a clear difference."""
    draws = np.array(sorted(set(looks)))
    shares, growth = (draws / draws[-1]).tolist(), draws / pilot.draws
    df = np.maximum((pilot.df + 1) * growth - 1, 1)
    shifts = np.minimum(abs(effect) / pilot.se * np.sqrt(growth), 100)
    # Normal bounds that each look crosses as often as its t-test does.
    crossing = np.nan_to_num(stats.nct.sf(t_bounds(shares, alpha, df), df, shifts))
    bounds = np.maximum(shifts - stats.norm.ppf(crossing.clip(1e-15, 1 - 1e-15)), 0)
    chances = stopping_chances(shares, bounds.tolist(), shifts[-1])
    return float(draws[-1] - chances @ (draws[-1] - draws)), min(float(chances.sum()), 1)


def draws_needed(pilot: Pilot, effect: float, power: float) -> float:
    """The fewest that reach `power`, or infinity beyond `MOST_DRAWS`."""
    fewest = bisect.bisect(range(MOST_DRAWS), power, lo=2, key=lambda n: power_at(pilot, effect, n))
    return fewest if fewest < MOST_DRAWS else math.inf


def plausible_pilots(pilot: Pilot, coverage: float) -> tuple[Pilot, Pilot]:
    """The ends of a chi-square interval for the pilot's error: the best case, then the worst."""
    low, high = stats.chi2.interval(coverage, pilot.df)
    best, worst = (pilot._replace(se=pilot.se * math.sqrt(pilot.df / x)) for x in (high, low))
    return best, worst
