"""A solver that learns from the answers alone, by ridge regression."""

from collections.abc import Sequence

import numpy as np

from blm.audit.space import Floats, Rows, Space, batches
from blm.matrices import Matrix

_FOLDS = 5
_PENALTY = 0.01  # of each feature's sum of squares, so that units do not matter


def trained_on_answers(
    space: Space, cues: Sequence[Floats], correct: Rows, folds: Sequence[Rows]
) -> Floats:
    """Scores for each matrix's answers, from a fit to the other folds.

    An answer's features are its vector and its `cues`, relative to the other answers', and
    whether each cue is the lowest or the highest of the set.
    """
    given = np.stack(cues, axis=-1)
    lowest = given.min(1, keepdims=True, where=space.offered[..., None], initial=np.inf)
    extra = np.concatenate([given, given == lowest, given == given.max(1, keepdims=True)], axis=-1)
    width = space.table.shape[1] + extra.shape[-1]

    def features(batch: Rows) -> Floats:  # [batch, answers, width]
        both = np.concatenate([space.vectors(space.answers[batch]), extra[batch]], axis=-1)
        return space.centred(both, batch)

    grams, moments = np.zeros((len(folds), width, width)), np.zeros((len(folds), width))
    for at, fold in enumerate(folds):
        for batch in batches(fold):
            x = features(batch)
            flat = x.reshape(-1, width)
            grams[at] += flat.T @ flat
            moments[at] += x[np.arange(len(batch)), correct[batch]].sum(0)
    scores = np.zeros(space.offered.shape)
    for at, fold in enumerate(folds):
        gram, moment = (np.delete(sums, at, axis=0).sum(0) for sums in (grams, moments))
        weights = np.linalg.solve(gram + np.diag(_PENALTY * gram.diagonal() + 1e-9), moment)
        for batch in batches(fold):
            scores[batch] = features(batch) @ weights
    # Where there is nothing to learn, all scores are rounding errors, and should tie.
    return scores.round(9)


def folds_by_item(matrices: Sequence[Matrix]) -> list[Rows]:
    """An item stays in one fold.

    Each of its sentences is correct equally often, so a solver that had seen most of its matrices
    would learn which answers are missing, and not which look right.
    """
    numbers: dict[str | int, int] = {}
    groups = np.array(
        [numbers.setdefault(m.item or at, len(numbers)) for at, m in enumerate(matrices)]
    )
    if len(numbers) == 1:  # which would leave nothing to train on
        groups = np.arange(len(matrices))
    return [np.flatnonzero(groups % _FOLDS == fold) for fold in range(_FOLDS)]
