"""The result of `sweep blm audit`, as values and as text."""

import random
from collections.abc import Sequence
from statistics import mean

from blm.audit.baselines import SOLVERS, baselines
from blm.audit.overlap import OVERLAPS, overlap
from blm.embedding import embed
from blm.matrices import Matrix, distinct_sentences

_TEST_SHARE = 0.1  # the paper's


def audit(
    matrices: Sequence[Matrix],
    train: Sequence[Matrix] = (),
    encoder: str | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Counts, the solvers' accuracies on `matrices`, and the overlap of a test set with training.

    With `train`, `matrices` are the test set. Without, a random tenth of them is.
    """
    sentences = distinct_sentences([*matrices, *train])
    rows = {sentence: at for at, sentence in enumerate(sentences)}
    table = None if encoder is None else embed(sentences, encoder)
    scores = baselines(matrices, rows, table, train)
    test = matrices
    if not train:
        shuffled = random.Random(seed).sample(matrices, len(matrices))
        size = max(1, round(_TEST_SHARE * len(matrices)))
        test, train = shuffled[:size], shuffled[size:]
    return {
        "matrices": len(matrices),
        "context": mean(len(matrix.context) for matrix in matrices),
        "answers": mean(len(matrix.answers) for matrix in matrices),
        "sentences": len(distinct_sentences(matrices)),
        "ambiguous": sum(matrix.ambiguous for matrix in matrices),
        **scores,
        "train": len(train),
        "test": len(test),
        **overlap(train, test),
    }


def as_text(result: dict[str, float]) -> str:
    width = max(map(len, (SOLVERS | OVERLAPS).values()))

    def lines(titles: dict[str, str]) -> list[str]:
        return [f"  {titles[key]:{width}} {result[key]:6.1%}" for key in titles if key in result]

    return "\n".join(
        [
            f"Matrices: {result['matrices']:,}. Sentences in a context: {result['context']:.3g}. "
            f"Answers to each: {result['answers']:.3g}. "
            f"Distinct sentences: {result['sentences']:,}.",
            "\nAccuracy, with ties shared",
            *lines(SOLVERS),
            *["  The analogy needs 3 sentences in every context."]
            * ("analogy_words" not in result),
            f"\nOverlap of {result['test']:,} test matrices with {result['train']:,} for training",
            *lines(OVERLAPS),
        ]
    )
