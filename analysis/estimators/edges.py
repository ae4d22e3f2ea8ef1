"""Whether the best trials of a search lie at an end of a parameter's range.

A position is a value's place in its range, from 0 to 1. The thresholds come from simulation, and
`benchmarks/search_diagnostics.py` measures how often they are right.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from analysis.arrays import Floats, Mask

FEWEST_TRIALS = 5
BEST = 3
_OUTER = 0.85
_CHANCE = 0.02
_FENCE = 3
_PEAK, _NEAR, _LAST = 0.8, 0.73, 0.6  # positions
_FALL = -0.1  # a correlation


def crowded_edge(positions: Floats, scores: Floats, others: Mapping[str, Floats]) -> str:
    """`low`, `high` or "". Higher scores are better. `others` holds [n, k] for each parameter."""
    if not np.isfinite(scores).any():
        return ""
    scores = scores / 16  # so that no difference overflows
    sound = _sound(scores)
    kept, terms = _bounded(scores[sound]), {name: each[sound] for name, each in others.items()}
    controls = _controls(kept, np.column_stack([np.ones(len(kept)), positions[sound]]), terms)
    for edge, towards in (("low", 1 - positions), ("high", positions)):
        is_tried = towards[sound].max() >= _OUTER  # or else the range did not hold the search back
        is_crowded = _crowd(towards, sound) or _crowd(towards[sound], _best(kept, BEST))
        if is_tried and (is_crowded or _rise(towards[sound], kept, controls)):
            return edge
    return ""


def _sound(scores: Floats) -> Mask:
    """Those that are not far below the best quarter, as measured by that quarter's spread.

    Trials that diverge at one end would make a slope, and say nothing of the other end.
    """
    ranked = -np.sort(-scores[np.isfinite(scores)])
    quarter = ranked[: max(FEWEST_TRIALS, len(scores) // 4 + 1)]
    return np.asarray(scores >= quarter[-1] - _FENCE * np.ptp(quarter))


def _bounded(scores: Floats) -> Floats:
    """1 for the best, 0 for the median and at least −2, so that no poor trial decides a fit."""
    middle = np.median(scores)
    return np.asarray(np.maximum((scores - middle) / (scores.max() - middle or 1), -2))


def _best(scores: Floats, count: int) -> Mask:
    return np.asarray(scores >= np.sort(scores)[-count:][0])


def _crowd(positions: Floats, best: Mask) -> bool:
    """The `best` trials are all near the end, where as many drawn by lot would hardly be."""
    if (least := positions[best].min()) < _OUTER:
        return False
    count, as_far = int(best.sum()), int((positions >= least).sum())
    return math.comb(as_far, count) / math.comb(len(positions), count) < _CHANCE


def _rise(positions: Floats, scores: Floats, controls: Floats) -> bool:
    """With the other parameters held equal, scores clearly rise, and go on rising to the end."""
    line = np.column_stack([positions, controls])
    (slope, *_), squares, df = _fit(line, scores)
    if slope <= 0 or _p(_fit(controls, scores), (line, squares, df)) > _CHANCE:
        return False
    (bend, slope, *rest), *_ = _fit(np.column_stack([positions**2, line]), scores)
    adjusted = (scores - controls @ rest).round(6)
    best = _best(adjusted, max(1, min(BEST, len(scores) // 6)))
    is_rising = slope + 2 * bend * _PEAK > 0 and positions[best].mean() >= _NEAR
    return bool(is_rising and not _falls(positions, adjusted))


def _falls(positions: Floats, scores: Floats) -> bool:
    """In the last part of the range. A parabola misses a gentle fall that follows a steep rise."""
    x, y = positions[positions >= _LAST], scores[positions >= _LAST]
    return bool(len(x) > BEST and np.ptp(x) and np.ptp(y) and np.corrcoef(x, y)[0, 1] < _FALL)


def _controls(scores: Floats, start: Floats, others: Mapping[str, Floats]) -> Floats:
    """An intercept and the parameters that clearly matter, since each costs degrees of freedom."""
    design, left = start, dict(others)
    while left and design.shape[1] < len(scores) / 3:
        fit = _fit(design, scores)
        p = {
            name: _p(fit, _fit(np.hstack([design, terms]), scores)) for name, terms in left.items()
        }
        if p[name := min(p, key=p.__getitem__)] > 0.05:
            break
        design = np.hstack([design, left.pop(name)])
    return np.delete(design, 1, axis=1)


def _fit(design: Floats, scores: Floats) -> tuple[Floats, float, int]:
    """The coefficients, and the residuals' sum of squares and degrees of freedom."""
    weights, _, rank, _ = np.linalg.lstsq(design, scores)
    squares = float(((scores - design @ weights) ** 2).sum()) + 1e-9  # for a perfect fit
    return np.asarray(weights, dtype=np.float64), squares, len(scores) - int(rank)


def _p(smaller: tuple[Floats, float, int], larger: tuple[Floats, float, int]) -> float:
    """Of the F-test between two fits."""
    terms, df = smaller[2] - larger[2], larger[2]
    if not (terms and df):
        return 1
    return float(special.fdtrc(terms, df, max(smaller[1] / larger[1] - 1, 0) * df / terms))
