"""The studentised bootstrap and randomisation test of the difference between two arms.

Each divides the estimate by its cluster-robust error, in the data and in every resample alike,
which keeps it valid when the arms' variances differ. Independent runs are clusters of one.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analysis.arrays import Clusters, Floats, Mask
from analysis.estimators.clustered import summing

_CELLS_AT_ONCE = 500_000
_NEGLIGIBLE = 1e-9


class TwoArms(NamedTuple):
    outcome: Floats  # of about unit size
    treated: Mask  # the runs that are not the baseline's
    controls: Floats  # [n, k], an orthonormal basis that spans the intercept too
    clusters: Clusters
    paired: bool  # whether each cluster was planned to hold both arms


def bootstrap_interval(
    data: TwoArms, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The equal-tailed 95% bootstrap-t interval, from whole clusters drawn with replacement.

    Without pairs each arm keeps its size. NaN where too many resamples have no spread.
    """
    arms = _arm_of_cluster(data)
    strata = [np.arange(len(arms))] if data.paired else [np.flatnonzero(a) for a in (arms, ~arms)]
    [estimate], [error] = _weighted_fits(data, np.ones((1, len(arms))))
    pivots = []
    for size in _batches(resamples, len(data.outcome)):
        drawn = np.hstack([rng.choice(stratum, (size, len(stratum))) for stratum in strata])
        drawn += len(arms) * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        estimates, errors = _weighted_fits(data, counts.astype(np.float64))
        pivots.append(_ratio(estimates - estimate, errors))
    found = np.concatenate(pivots)
    found = found[~np.isnan(found)]
    if len(found) < resamples / 2 or error <= _NEGLIGIBLE:
        return math.nan, math.nan
    low = np.quantile(found, 0.025, method="lower")
    high = np.quantile(found, 0.975, method="higher")
    if not np.isfinite([low, high]).all():
        return math.nan, math.nan
    return float(estimate - high * error), float(estimate - low * error)


def randomisation_p(data: TwoArms, resamples: int, rng: np.random.Generator) -> float:
    """Two-sided. The arms swap within each pair, or else are dealt afresh to the clusters.

    Exact when there are no more assignments than `resamples`.
    """
    [observed] = _sizes_of_t(data, data.treated[None])
    if math.isnan(observed):
        return math.nan
    every = _every_assignment(data, resamples)
    batches = [every] if every is not None else _assignments(data, resamples, rng)
    extreme = total = int(every is None)  # A sample of assignments counts the real one too.
    for chosen in batches:
        treated = chosen[:, data.clusters]
        sizes = _sizes_of_t(data, treated ^ data.treated if data.paired else treated)
        extreme += int((sizes >= observed * (1 - _NEGLIGIBLE) - _NEGLIGIBLE).sum())
        total += int((~np.isnan(sizes)).sum())
    return extreme / total


def _arm_of_cluster(data: TwoArms) -> Mask:
    return np.bincount(data.clusters, data.treated) > 0


def _batches(resamples: int, runs: int) -> list[int]:
    size = max(_CELLS_AT_ONCE // runs, 1)
    return [min(size, resamples - start) for start in range(0, resamples, size)]


def _assignments(data: TwoArms, resamples: int, rng: np.random.Generator) -> Iterator[Mask]:
    """[resamples, G] in batches: the pairs that swap, or the clusters that are treated."""
    arms = _arm_of_cluster(data)
    for size in _batches(resamples, len(data.outcome)):
        if data.paired:
            yield rng.random((size, len(arms))) < 0.5
        else:
            yield rng.permuted(np.tile(arms, (size, 1)), axis=1)


def _every_assignment(data: TwoArms, most: int) -> Mask | None:
    arms = _arm_of_cluster(data)
    count, treated = len(arms), int(arms.sum())
    if (2**count if data.paired else math.comb(count, treated)) > most:
        return None
    if data.paired:
        return np.array(list(itertools.product([False, True], repeat=count)))
    chosen = np.array(list(itertools.combinations(range(count), treated)))
    every = np.zeros((len(chosen), count), dtype=bool)
    np.put_along_axis(every, chosen, True, axis=1)
    return every


def _sizes_of_t(data: TwoArms, assignments: Mask) -> Floats:
    """|t| for each row of [resamples, n], with the controls partialled out of both sides."""
    basis = data.controls
    outcome = data.outcome - basis @ (basis.T @ data.outcome)
    arm = assignments.T.astype(np.float64, order="C")  # [n, resamples]
    arm -= basis @ (basis.T @ arm)
    spread = np.einsum("nb,nb->b", arm, arm)
    spread[spread < _NEGLIGIBLE] = np.nan  # The controls explain this assignment.
    estimates = outcome @ arm / spread
    scores = summing(data.clusters) @ (arm * (outcome[:, None] - arm * estimates))
    return np.abs(_ratio(estimates, np.sqrt(np.einsum("gb,gb->b", scores, scores)) / spread))


def _weighted_fits(data: TwoArms, counts: Floats) -> tuple[Floats, Floats]:
    """The estimate and its error, for each row of [resamples, G] that counts each cluster."""
    design = np.column_stack([data.treated, data.controls * math.sqrt(len(data.outcome))])
    add_up = summing(data.clusters)
    gram = np.stack([counts @ (add_up @ (design * term[:, None])) for term in design.T], axis=1)
    # A resample can lack a control's category, which is harmless, or an arm, which is not.
    inverse = np.linalg.pinv(gram, rcond=_NEGLIGIBLE, hermitian=True)
    identified = np.isclose(np.einsum("bk,bk->b", inverse[:, 0], gram[:, 0]), 1)
    moments = counts @ (add_up @ (design * data.outcome[:, None]))
    fits = np.einsum("bjk,bk->jb", inverse, moments)
    scores = add_up @ ((design @ inverse[:, 0].T) * (data.outcome[:, None] - design @ fits))
    errors = np.sqrt(np.einsum("bg,gb->b", counts, scores**2))
    return np.where(identified, fits[0], np.nan), errors


def _ratio(estimates: Floats, errors: Floats) -> Floats:
    """Rounding error counts as zero on both sides, and 0 / 0 as no difference."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = estimates / np.where(errors > _NEGLIGIBLE, errors, 0)
    return np.where(np.abs(estimates) <= _NEGLIGIBLE, 0, ratios)
