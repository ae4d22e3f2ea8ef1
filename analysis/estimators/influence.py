"""What leaving out each run would do to one estimate, without refitting."""

import numpy as np

from analysis.arrays import Clusters, Floats


def shifts(weights: Floats, residuals: Floats, leverage: Floats) -> Floats:
    """Exactly how far the estimate `weights @ outcome` moves without each run."""
    return -weights * residuals / (1 - leverage)


def error_ratios(moves: Floats, clusters: Clusters) -> Floats:
    """Roughly the factor on the error without each run: the others' residuals stay as they are."""
    scores = np.bincount(clusters, moves)
    variance = np.sum(scores**2)
    without = variance - scores[clusters] ** 2 + (scores[clusters] - moves) ** 2
    return np.asarray(np.sqrt(np.maximum(without / variance, 1e-12)))
