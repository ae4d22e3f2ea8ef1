"""Bell and McCaffrey's cluster-robust errors (CR2), with small-sample tests.

The degrees of freedom are those of Pustejovsky and Tipton (2018), under a working model of
independent errors. No matrix is n × n, or even as large as a cluster squared.
"""

import math
from functools import cached_property

import numpy as np
from scipy import sparse, special

from analysis.arrays import Clusters, Floats

_SINGULAR = 1e-9


def summing(clusters: Clusters) -> sparse.csr_array:
    """[G, n]: multiplying by it adds up each cluster's rows. Clusters are numbered from 0."""
    starts = np.concatenate([[0], np.bincount(clusters).cumsum()])
    return sparse.csr_array((np.ones(len(clusters)), np.argsort(clusters, kind="stable"), starts))


class Cr2:
    """The errors of linear estimates `weights.T @ outcome`, for one design and its clusters.

    `basis` [n, k] is an orthonormal basis of the design. `weights` are [n, q], for q estimates.
    """

    def __init__(self, basis: Floats, clusters: Clusters) -> None:
        self._basis = basis
        self._clusters = clusters
        self._sum = summing(clusters)

    def adjusted(self, weights: Floats) -> Floats:
        """Each cluster's weights times (I − H)^−½, where H is its block of the hat matrix."""
        adjusted = weights.copy()
        for rows, directions, stretch in self._blocks:
            along = directions.mT @ weights[rows]
            adjusted[rows] += directions @ ((stretch - 1)[..., None] * along)
        return adjusted

    def covariance(self, weights: Floats, residuals: Floats) -> Floats:
        scores: Floats = self._sum @ (self.adjusted(weights) * residuals[:, None])  # [G, q]
        return scores.T @ scores

    def degrees_of_freedom(self, weights: Floats) -> float:
        """Satterthwaite's for one estimate, and Hotelling's for several.

        NaN if part of an estimate rests on one cluster alone, whose error nothing can show.
        """
        count = weights.shape[1]
        adjusted = self.adjusted(np.linalg.qr(weights)[0])
        # Estimates s and t have the G × G matrix diag(own[:, s, t]) − fitted[:, s] fitted[:, t]ᵀ.
        own = np.stack([self._sum @ (adjusted * a[:, None]) for a in adjusted.T], axis=1)
        fitted = np.stack([self._sum @ (self._basis * a[:, None]) for a in adjusted.T], axis=1)
        shared = fitted @ fitted.mT  # [G, q, q]
        if not math.isclose(np.trace((own - shared).sum(axis=0)), count, rel_tol=1e-6):
            return math.nan
        flat = fitted.reshape(len(fitted), -1)
        moments = (flat.T @ flat).reshape(count, -1, count, self._basis.shape[1])
        own_trace, shared_trace = own.trace(axis1=1, axis2=2), shared.trace(axis1=1, axis2=2)
        variance = (
            np.sum(own * (own - 2 * shared))
            + np.einsum("satb,tasb->", moments, moments)
            + np.sum(own_trace * (own_trace - 2 * shared_trace))
            + np.sum(moments**2)
        )
        return float(count * (count + 1) / variance)

    @cached_property
    def _blocks(self) -> list[tuple[Clusters, Floats, Floats]]:
        """Clusters of one size go through each step together."""
        order = np.argsort(self._clusters, kind="stable")
        sizes = np.bincount(self._clusters)[self._clusters[order]]
        blocks = []
        for size in np.unique(sizes):
            rows = order[sizes == size].reshape(-1, size)
            directions, singular, _ = np.linalg.svd(self._basis[rows], full_matrices=False)
            left = 1 - singular**2
            stretch = np.where(left > _SINGULAR, np.maximum(left, _SINGULAR) ** -0.5, 0)
            blocks.append((rows, directions, stretch))
        return blocks


def hotelling_test(estimates: Floats, covariance: Floats, df: float) -> tuple[float, float, float]:
    """F, its denominator's degrees of freedom, and p, for the hypothesis that all are zero."""
    count = len(estimates)
    below = df - count + 1
    f = float(estimates @ np.linalg.solve(covariance, estimates)) * below / (df * count)
    return f, below, float(special.fdtrc(count, below, max(f, 0)))
