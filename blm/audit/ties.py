"""Choosing among answers so that position never decides."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Equal sentences can score a rounding error apart, when they sit in different rows of a product.
_TOLERANCE = 1e-6


def shares(scores: ArrayLike) -> NDArray[np.float64]:
    """Each answer's share of the choice: the highest scores of a row split 1 between them.

    `scores` is [matrices, answers], with -inf where a matrix has fewer answers. NaN loses to any
    finite score, and ties with NaN.

    >>> shares([[2, 5, 5, 1]]).tolist()
    [[0.0, 0.5, 0.5, 0.0]]
    """
    values = np.asarray(scores, dtype=np.float64)
    values = np.where(np.isnan(values), np.finfo(np.float32).min, values)
    best = np.isclose(values, values.max(-1, keepdims=True), rtol=_TOLERANCE, atol=0)
    return np.asarray(best / best.sum(-1, keepdims=True))


def accuracy(scores: ArrayLike, correct: ArrayLike) -> float:
    """The mean share of the correct answer, whose index in each row is in `correct`."""
    chosen = shares(scores)
    return float(chosen[np.arange(len(chosen)), np.asarray(correct)].mean())
