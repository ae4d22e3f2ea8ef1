"""Concatenability (section 5) and transitivity (section 6.1), from the agents' scores.

Each argument has a score for each datapoint of P2: that of the message sent, m*, or of the two
phrases joined in one order, m12, or in the other, m21.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.language.symbols import as_list


def listener_concatenability(sent: ArrayLike, m12: ArrayLike, m21: ArrayLike) -> float | None:
    """C^L, from the listener's losses l: the mean of l(m*) − min(l(m12), l(m21))."""
    sent, m12, m21 = _scores(sent, m12, m21)
    return _mean(sent - np.minimum(m12, m21))


def speaker_concatenability(sent: ArrayLike, m12: ArrayLike, m21: ArrayLike) -> float | None:
    """C^S, from the speaker's log-probabilities u: the mean of max(u(m12), u(m21)) − u(m*)."""
    sent, m12, m21 = _scores(sent, m12, m21)
    return _mean(np.maximum(m12, m21) - sent)


def transitivity(m12: ArrayLike, m21: ArrayLike) -> float | None:
    """T^L from losses, or T^S from log-probabilities: the mean gap between the two orders."""
    m12, m21 = _scores(m12, m21)
    return _mean(np.abs(m12 - m21))


def _scores(*given: ArrayLike) -> list[NDArray[np.float64]]:
    scores = [np.array(as_list(each), dtype=np.float64) for each in given]
    shapes = [each.shape for each in scores]
    if len(set(shapes)) > 1 or scores[0].ndim != 1:  # which NumPy would broadcast without a word
        raise ValueError(
            f"Each argument needs one score per sentence, but the shapes are {shapes}."
        )
    return scores


def _mean(values: NDArray[np.floating]) -> float | None:
    return float(values.mean(dtype=np.float64)) if values.size else None
