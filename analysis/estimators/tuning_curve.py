"""The best score to expect after k random trials, with Lourie, Cho and He's simultaneous band."""

import functools

import numpy as np

from analysis.arrays import Clusters, Floats

CONFIDENCE = 0.8
# opda's `confidence_bands` simulates this number anew for each n, at 0.1 s a trial.
MISSES = {
    2: 0.1,
    4: 0.06267,
    8: 0.04094,
    16: 0.02812,
    32: 0.02017,
    64: 0.01503,
    256: 0.009232,
    1024: 0.006313,
    4096: 0.004666,
    16384: 0.003646,
}
"""For n trials, how often each order statistic may miss its interval. From benchmarks/bands.py."""


@functools.lru_cache(maxsize=64)
def cdf_band(n: int) -> tuple[Floats, Floats]:
    """Bounds on the share of all scores that lie below each of n sorted ones: opda's default."""
    from opda.utils import beta_highest_density_interval  # which loads slowly

    if n == 1:
        return np.zeros(1), np.ones(1)
    miss = np.exp(np.interp(np.log(n), np.log(list(MISSES)), np.log(list(MISSES.values()))))
    ranks = np.arange(1, n + 1)
    low, high = beta_highest_density_interval(ranks, ranks[::-1], 1 - miss, atol=1e-3 / n)
    return low.clip(0, 1), high.clip(0, 1)


def tuning_curve(scores: Floats, budgets: Clusters, minimize: bool) -> Floats:
    """[3, budgets]: the median of the best score, and its band, which may be open on one side.

    >>> tuning_curve(np.arange(1.0, 100), np.array([1, 2]), minimize=False)[0].tolist()
    [50.0, 71.0]
    """
    from opda.nonparametric import EmpiricalDistribution

    low, high = cdf_band(len(scores))
    support = np.array([-np.inf, *np.sort(scores), np.inf])
    with np.errstate(over="ignore"):  # of a variance that is not used
        distributions = [
            EmpiricalDistribution(scores),
            EmpiricalDistribution(support, np.diff([0, *high, 1, 1])),
            EmpiricalDistribution(support, np.diff([0, 0, *low, 1])),
        ]
    return np.array([d.quantile_tuning_curve(budgets, minimize=minimize) for d in distributions])
