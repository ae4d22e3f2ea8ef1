"""The power of a two-sided t-test at the 5% level, as a sweep grows or shrinks."""

import bisect
import math
from typing import NamedTuple

from scipy import stats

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


def draws_needed(pilot: Pilot, effect: float, power: float) -> float:
    """The fewest that reach `power`, or infinity beyond `MOST_DRAWS`."""
    fewest = bisect.bisect(range(MOST_DRAWS), power, lo=2, key=lambda n: power_at(pilot, effect, n))
    return fewest if fewest < MOST_DRAWS else math.inf


def plausible_pilots(pilot: Pilot, coverage: float) -> tuple[Pilot, Pilot]:
    """The ends of a chi-square interval for the pilot's error: the best case, then the worst."""
    low, high = stats.chi2.interval(coverage, pilot.df)
    best, worst = (pilot._replace(se=pilot.se * math.sqrt(pilot.df / x)) for x in (high, low))
    return best, worst
