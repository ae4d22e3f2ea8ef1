"""Ordinary least squares as weights on the outcome, for CR2, resampling and influence."""

from typing import NamedTuple

import numpy as np

from analysis.arrays import Clusters, Floats

_COLLINEAR = 1e-7


class Projection(NamedTuple):
    basis: Floats  # [n, k], orthonormal
    weights: Floats  # [n, k], so that the coefficients are `outcome @ weights`
    leverage: Floats

    def residuals(self, outcome: Floats) -> Floats:
        return outcome - self.basis @ (self.basis.T @ outcome)


def project(design: Floats) -> Projection | None:
    """None if the columns, which should be of about one size, are collinear."""
    basis, singular, turn = np.linalg.svd(design, full_matrices=False)
    if singular[-1] < _COLLINEAR * singular[0]:
        return None
    return Projection(basis, basis @ (turn / singular[:, None]), (basis**2).sum(axis=1))


def shifts(weights: Floats, residuals: Floats, leverage: Floats) -> Floats:
    """Exactly how far the estimate `weights @ outcome` moves without each run."""
    return -weights * residuals / (1 - leverage)


def error_ratios(moves: Floats, clusters: Clusters) -> Floats:
    """Roughly the factor on the error without each run: the others' residuals stay as they are."""
    scores = np.bincount(clusters, moves)
    variance = np.sum(scores**2)
    without = variance - scores[clusters] ** 2 + (scores[clusters] - moves) ** 2
    return np.asarray(np.sqrt(np.maximum(without / variance, 1e-12)))
