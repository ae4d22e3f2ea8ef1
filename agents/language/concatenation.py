"""Concatenability (section 5) and transitivity (section 6.1), from the agents' scores.

Each argument has a score for each datapoint of P2: that of the message sent, m*, or of the two
phrases joined in one order, m12, or in the other, m21.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def listener_concatenability(sent: ArrayLike, m12: ArrayLike, m21: ArrayLike) -> float | None:
    """C^L, from the listener's losses l: the mean of l(m*) − min(l(m12), l(m21))."""
    return _mean(np.subtract(sent, np.minimum(m12, m21)))


def speaker_concatenability(sent: ArrayLike, m12: ArrayLike, m21: ArrayLike) -> float | None:
    """C^S, from the speaker's log-probabilities u: the mean of max(u(m12), u(m21)) − u(m*)."""
    return _mean(np.subtract(np.maximum(m12, m21), sent))


def transitivity(m12: ArrayLike, m21: ArrayLike) -> float | None:
    """T^L from losses, or T^S from log-probabilities: the mean gap between the two orders."""
    return _mean(np.abs(np.subtract(m12, m21)))


def _mean(values: NDArray[np.floating]) -> float | None:
    return float(values.mean(dtype=np.float64)) if values.size else None
