"""How much of a test set a model has already seen."""

from collections.abc import Sequence
from statistics import fmean

from blm.matrices import Matrix, distinct_sentences

OVERLAPS = {
    "overlap_answers": "Correct answers that occur in training, in a context or as correct",
    "overlap_sentences": "Distinct sentences that occur in training",
    "overlap_contexts": "Whole contexts that occur in training",
}


def overlap(train: Sequence[Matrix], test: Sequence[Matrix]) -> dict[str, float]:
    """Shares of `test`, by the keys of `OVERLAPS`."""
    right = {sentence for matrix in train for sentence in (*matrix.context, matrix.answer)}
    sentences = set(distinct_sentences(train))
    contexts = {matrix.context for matrix in train}
    return {
        "overlap_answers": fmean(matrix.answer in right for matrix in test),
        "overlap_sentences": fmean(sentence in sentences for sentence in distinct_sentences(test)),
        "overlap_contexts": fmean(matrix.context in contexts for matrix in test),
    }
