"""The constants behind the bands of tuning curves, and the exact coverage that they give.

    python -m benchmarks.bands

For each number of trials, this finds how often one order statistic may miss its interval if all
are to be inside theirs 80% of the time. `analysis/estimators/tuning_curve.py` interpolates the
results.
"""

import itertools

import numpy as np
from opda.utils import beta_highest_density_interval
from scipy import optimize, special, stats

from analysis.arrays import Floats
from analysis.estimators.tuning_curve import CONFIDENCE, MISSES, cdf_band


def coverage(low: Floats, high: Floats) -> float:
    """That n sorted uniform values are all within their bounds: a Poisson process given its n."""
    n, counts = len(low), np.arange(40)
    times = np.unique([0, *low, *high, 1])
    chances, fewest = np.ones(1), 0  # of each count so far, from the fewest that is allowed
    for start, end in itertools.pairwise(times):
        mean = n * (end - start)
        arrivals = np.exp(counts * np.log(mean) - mean - special.gammaln(counts + 1))
        least, most = int(np.searchsorted(high, end, "right")), int(np.searchsorted(low, end))
        chances = np.convolve(chances, arrivals)[least - fewest : most - fewest + 1]
        fewest = least
    return float(chances[-1] / stats.poisson.pmf(n, n))


def miss_rate(n: int) -> float:
    ranks = np.arange(1, n + 1)

    def excess(miss: float) -> float:
        bounds = beta_highest_density_interval(ranks, ranks[::-1], 1 - miss)
        return coverage(*bounds) - CONFIDENCE

    return float(optimize.brentq(excess, 1e-3, 0.2, rtol=1e-4))


def main() -> None:
    for n in MISSES:
        print(f"{n}: {miss_rate(n):.4g},", flush=True)
    for n in (3, 6, 12, 30, 48, 100, 500, 2000, 10_000):
        print(f"{n:,} trials: the band covers {coverage(*cdf_band(n)):.1%}", flush=True)


if __name__ == "__main__":
    main()
