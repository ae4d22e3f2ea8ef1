"""Functional ANOVA (Hutter et al. 2014): how much of a forest's variance each input explains alone.

It gives the numbers of Optuna's `FanovaImportanceEvaluator`, which walks each tree in Python.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.arrays import Clusters, Floats

# Optuna's 64 trees of any depth take far longer, and rank the parameters alike.
TREES, DEPTH = 16, 6


def main_effects(inputs: Sequence[Floats], outcome: Floats, seed: int) -> Floats | None:
    """Shares that add up to 1. Each input is [runs, columns], within 0 and 1.

    None if no tree finds anything to split on.
    """
    from sklearn.ensemble import RandomForestRegressor  # which loads slowly

    forest = RandomForestRegressor(TREES, max_depth=DEPTH, random_state=seed)
    forest.fit(np.hstack(inputs), outcome)
    firsts = np.cumsum([0, *(each.shape[1] for each in inputs[:-1])])
    found = [_explained(tree.tree_, firsts) for tree in forest.estimators_]
    total = np.sum([each for each in found if each is not None], axis=0)
    if not total.ndim:
        return None
    return np.asarray(total / total.sum() if total.any() else np.full(len(inputs), 1 / len(inputs)))


def _explained(tree: Any, firsts: Clusters) -> Floats | None:
    """Each input's share of one tree's variance. `firsts` holds each input's first column."""
    low, high, values = _leaves(tree)
    if not np.ptp(values):
        return None
    sides = np.multiply.reduceat(high - low, firsts, axis=-1)  # [leaves, inputs]
    volumes = sides.prod(axis=1)
    values = values - values @ volumes
    # Averaged over the other inputs, a leaf adds this much wherever it lies along one input.
    heights = (values * volumes)[:, None] / sides
    shared = (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None])).clip(0)
    overlaps = np.multiply.reduceat(shared, firsts, axis=-1)  # [leaves, leaves, inputs]
    variances = np.einsum("ai,abi,bi->i", heights, overlaps, heights).clip(0)
    return np.asarray(variances / (values**2 @ volumes))


def _leaves(tree: Any) -> tuple[Floats, Floats, Floats]:
    """The corners of each leaf's box, as [leaves, columns], and its value."""
    boxes = np.tile([[0.0], [1.0]], (tree.node_count, 1, tree.n_features))
    splits = zip(tree.children_left, tree.children_right, tree.feature, tree.threshold, strict=True)
    for node, (left, right, column, threshold) in enumerate(splits):  # parents come first
        if column >= 0:
            boxes[left] = boxes[right] = boxes[node]
            boxes[left, 1, column] = boxes[right, 0, column] = threshold
    is_leaf = tree.feature < 0
    return boxes[is_leaf, 0], boxes[is_leaf, 1], tree.value[is_leaf, 0, 0]
