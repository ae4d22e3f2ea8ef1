"""Whether the best trials of a search lie at an end of a parameter's range.

A position is a value's place in its range, from 0 to 1. Scores count by rank, so that a trial that
diverged does not decide. `benchmarks/fairness.py` measures how often each answer comes.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special, stats

from analysis.arrays import Floats, Mask

FEWEST_TRIALS = 5
BEST = 3
_OUTER = 0.85
_CHANCE = 0.02
_PEAK, _NEAR, _LAST = 0.85, 0.75, 0.6  # positions
_FALL = -0.1  # a correlation


def crowded_edge(positions: Floats, scores: Floats, others: Mapping[str, Floats]) -> str:
    """`low`, `high` or "". Higher scores are better. `others` holds [n, k] for each parameter."""
    ranks = stats.rankdata(scores)
    if not np.ptp(ranks):
        return ""
    controls = _controls(ranks, np.column_stack([np.ones(len(ranks)), positions]), others)
    for edge, towards in (("low", 1 - positions), ("high", positions)):
        if _crowd(towards, ranks) or _rise(towards, ranks, controls):
            return edge
    return ""


def _best(ranks: Floats, count: int) -> Mask:
    return np.asarray(ranks >= np.sort(ranks)[-count])


def _crowd(positions: Floats, ranks: Floats) -> bool:
    """The best trials are all near the end, where as many drawn by lot would hardly be."""
    best = positions[_best(ranks, BEST)]
    as_far = int((positions >= best.min()).sum())
    chance = math.comb(as_far, len(best)) / math.comb(len(ranks), len(best))
    return bool(best.min() >= _OUTER and chance < _CHANCE)


def _rise(positions: Floats, ranks: Floats, controls: Floats) -> bool:
    """With the other parameters held equal, scores clearly rise, and go on rising to the end."""
    line = np.column_stack([positions, controls])
    (slope, *_), squares, df = _fit(line, ranks)
    if slope <= 0 or _p(_fit(controls, ranks), (line, squares, df)) > _CHANCE:
        return False
    (bend, slope, *rest), *_ = _fit(np.column_stack([positions**2, line]), ranks)
    adjusted = (ranks - controls @ rest).round(6)
    best = _best(adjusted, max(1, min(BEST, len(ranks) // 6)))
    is_rising = slope + 2 * bend * _PEAK > 0 and positions[best].mean() >= _NEAR
    return bool(is_rising and not _falls(positions, adjusted))


def _falls(positions: Floats, scores: Floats) -> bool:
    """In the last part of the range. A parabola misses a gentle fall that follows a steep rise."""
    x, y = positions[positions >= _LAST], scores[positions >= _LAST]
    return bool(len(x) > BEST and np.ptp(x) and np.ptp(y) and np.corrcoef(x, y)[0, 1] < _FALL)


def _controls(ranks: Floats, start: Floats, others: Mapping[str, Floats]) -> Floats:
    """An intercept and the parameters that clearly matter, since each costs degrees of freedom."""
    design, left = start, dict(others)
    while left and design.shape[1] < len(ranks) / 3:
        fit = _fit(design, ranks)
        p = {name: _p(fit, _fit(np.hstack([design, terms]), ranks)) for name, terms in left.items()}
        if p[name := min(p, key=p.__getitem__)] > 0.05:
            break
        design = np.hstack([design, left.pop(name)])
    return np.delete(design, 1, axis=1)


def _fit(design: Floats, ranks: Floats) -> tuple[Floats, float, int]:
    """The coefficients, and the residuals' sum of squares and degrees of freedom."""
    weights, _, rank, _ = np.linalg.lstsq(design, ranks)
    return weights, float(((ranks - design @ weights) ** 2).sum()) + 1e-9, len(ranks) - int(rank)


def _p(smaller: tuple[Floats, float, int], larger: tuple[Floats, float, int]) -> float:
    """Of the F-test between two fits."""
    terms, df = smaller[2] - larger[2], larger[2]
    if not (terms and df):
        return 1
    return float(special.fdtrc(terms, df, max(smaller[1] / larger[1] - 1, 0) * df / terms))
