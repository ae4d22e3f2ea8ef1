"""The solvers that a model has to beat before its accuracy says anything about rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Levenshtein

from blm.audit.space import Floats, Space, word_counts
from blm.audit.ties import accuracy
from blm.audit.trained import folds_by_item, trained_on_answers
from blm.matrices import Matrix, distinct_sentences

# A key that starts with `blind_` never sees the context.
SOLVERS = {
    "chance": "Chance",
    "blind_first": "No context: the first answer",
    "blind_shortest": "No context: the shortest answer",
    "blind_longest": "No context: the longest answer",
    "blind_edit_distance": "No context: the answer fewest edits from the others",
    "blind_least_seen": "No context: the answer least often correct in training",
    "blind_trained_words": "No context: trained on the answers' words",
    "blind_mean_vector": "No context: the answer nearest the answers' mean vector",
    "blind_trained_vectors": "No context: trained on the answers' vectors",
    "analogy_words": "No training: analogy from the last 3 sentences, in word counts",
    "analogy_vectors": "No training: analogy from the last 3 sentences, in vectors",
}


def baselines(
    matrices: Sequence[Matrix],
    rows: Mapping[str, int] | None = None,
    table: Floats | None = None,
    train: Sequence[Matrix] = (),
) -> dict[str, float]:
    """Each solver's accuracy, with ties shared, by the keys of `SOLVERS` and in their order.

    The solvers of vectors need `table`, which has a sentence's vector at `rows[sentence]`.
    The analogies are left out if a context has fewer than three sentences.
    Solvers learn from `train`, or without it from the other items of `matrices`.
    """
    tested = np.arange(len(matrices))
    chance = fmean(1 / len(matrix.answers) for matrix in matrices)
    folds = [tested, len(tested) + np.arange(len(train))] if train else folds_by_item(matrices)
    matrices = [*matrices, *train]
    correct = np.array([matrix.correct for matrix in matrices])
    sentences = distinct_sentences(matrices)
    words = Space.of(matrices, {s: at for at, s in enumerate(sentences)}, word_counts(sentences))
    lengths = words.padded([[len(answer) for answer in m.answers] for m in matrices])
    edits = words.padded([_edits_to_the_others(matrix.answers) for matrix in matrices])
    scores = {
        "blind_first": words.padded([[a == m.answers[0] for a in m.answers] for m in matrices]),
        "blind_shortest": -lengths,
        "blind_longest": lengths,
        "blind_edit_distance": -edits,
        "blind_trained_words": trained_on_answers(words, [lengths, edits], correct, folds),
    }
    if (distance := words.distance_to_analogy()) is not None:
        scores["analogy_words"] = -distance
    if train:
        seen = Counter(matrix.answer for matrix in train)
        scores["blind_least_seen"] = -words.padded([[seen[a] for a in m.answers] for m in matrices])
    if rows is not None and table is not None:
        vectors = Space.of(matrices, rows, table)
        spread = vectors.distance_to_mean()
        scores["blind_mean_vector"] = -spread
        scores["blind_trained_vectors"] = trained_on_answers(vectors, [spread], correct, folds)
        if (distance := vectors.distance_to_analogy()) is not None:
            scores["analogy_vectors"] = -distance
    return {"chance": chance} | {
        name: accuracy(np.where(words.offered, scores[name], -np.inf)[tested], correct[tested])
        for name in SOLVERS
        if name in scores
    }


def _edits_to_the_others(answers: Sequence[str]) -> list[int]:
    totals = [0] * len(answers)
    for at, answer in enumerate(answers):
        for earlier in range(at):
            distance = Levenshtein.distance(answer, answers[earlier])
            totals[at] += distance
            totals[earlier] += distance
    return totals
