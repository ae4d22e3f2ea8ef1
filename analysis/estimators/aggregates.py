"""One number for several tasks (Agarwal et al., arXiv 2108.13264), and its error.

An arm is a list with the scores of each task. Runs are the last axis, and any axis before it holds
resamples. Every task weighs the same, however many runs it has.
"""

import math
from collections.abc import Sequence

import numpy as np

from analysis.arrays import Floats

Arm = Sequence[Floats]


def run_weights(arm: Arm) -> Floats:
    return np.concatenate([np.full(t.shape[-1], 1 / t.shape[-1] / len(arm)) for t in arm])


def interquartile_mean(arm: Arm) -> Floats:
    """With as many runs in each task, this is `scipy.stats.trim_mean(scores, 0.25)`."""
    scores = np.concatenate(arm, axis=-1)
    order, count = np.argsort(scores, axis=-1), scores.shape[-1]
    weights, cut = run_weights(arm)[order], count // 4 / count
    upto = weights.cumsum(axis=-1)
    inside = upto.clip(cut, 1 - cut) - (upto - weights).clip(cut, 1 - cut)
    return np.asarray((np.take_along_axis(scores, order, -1) * inside).sum(-1) / (1 - 2 * cut))


def task_means(arm: Arm) -> Floats:
    return np.stack([task.mean(axis=-1) for task in arm], axis=-1)


def mean_ranks(arms: Sequence[Arm]) -> Floats:
    """[arms, …]. On each task the highest mean has rank 1, and equal means share their ranks."""
    means = np.stack([task_means(arm) for arm in arms]).round(12)
    ranks = [0.5 + (means > own).sum(axis=0) + (means == own).sum(axis=0) / 2 for own in means]
    return np.asarray(np.mean(ranks, axis=-1))


def profile(arm: Arm, thresholds: Floats) -> Floats:
    """The share of the scores above each threshold."""
    return np.asarray((np.concatenate(arm) > thresholds[:, None]) @ run_weights(arm))


def resampled(arm: Arm, seeds: Sequence[Sequence[int]], count: int) -> Arm:
    """Runs are drawn again within each task. Arms with the same seed for a task stay paired there.

    Drawing n of n runs shrinks a mean's variance by (n − 1) / n, which matters with few runs. So
    each task's scores are first spread out by as much.
    """
    drawn = []
    for scores, seed in zip(arm, seeds, strict=True):
        n, mean = len(scores), scores.mean()
        spread = mean + (scores - mean) * math.sqrt(n / (n - 1))
        drawn.append(spread[np.random.default_rng(seed).integers(n, size=(count, n))])
    return drawn


def degrees_of_freedom(tasks: Sequence[Floats]) -> float:
    """Welch and Satterthwaite's, for the sum of the tasks' means."""
    sizes = np.array([len(scores) for scores in tasks])
    variances = np.array([scores.var(ddof=1) for scores in tasks]) / sizes
    shares = variances / variances.sum() if variances.any() else np.full(len(tasks), 1 / len(tasks))
    return float(1 / (shares**2 / (sizes - 1)).sum())
