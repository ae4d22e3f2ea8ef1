"""The lexically varied and shuffled variants of basic matrices, from the same sentences."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from blm.matrices import Matrix
from sweep.study import InputError

Variant = Literal["basic", "varied", "shuffled", "varied-shuffled"]

# What makes sentences of different items interchangeable.
_Role = tuple[str | int | None, ...]


def make_variant(matrices: Sequence[Matrix], variant: Variant, seed: int) -> list[Matrix]:
    """One matrix for each of `matrices`, in their order.

    Every sentence comes from `matrices`, so a split by item stays clean if each part is passed
    by itself.
    """
    rng = random.Random(f"variant {seed}")
    if variant in ("varied", "varied-shuffled"):
        matrices = _varied(matrices, rng)
    if variant in ("shuffled", "varied-shuffled"):
        return [replace(m, context=tuple(rng.sample(m.context, len(m.context)))) for m in matrices]
    return list(matrices)


def _varied(matrices: Sequence[Matrix], rng: random.Random) -> list[Matrix]:
    if not all(matrix.item and matrix.sequence for matrix in matrices):
        raise InputError(
            "A lexically varied matrix takes its sentences from basic matrices with the same "
            "sequence and other items, and these matrices do not say which those are. Use the "
            "released files, or basic matrices with the columns Item and Sequence."
        )
    forms = {matrix.answer: str(matrix.sequence).split()[-1] for matrix in matrices}
    roles = [_roles(matrix, forms) for matrix in matrices]
    wordings: dict[_Role, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for matrix, its_roles in zip(matrices, roles, strict=True):
        for role, sentence in zip(its_roles, matrix.context + matrix.answers, strict=True):
            wordings[role][str(matrix.item)].append(sentence)
    items = {role: list(by_item) for role, by_item in wordings.items()}
    if all(len(offered) < 2 for offered in items.values()):
        raise InputError("Lexical variation needs two lexical items or more. Add items.")

    def draw(wanted: list[_Role]) -> tuple[str, ...]:
        """A sentence for each role, each from another item while there are enough."""
        used: set[str] = set()
        sentences = []
        for role in wanted:
            if (item := rng.choice(items[role])) in used:
                item = rng.choice([i for i in items[role] if i not in used] or items[role])
            used.add(item)
            sentences.append(rng.choice(wordings[role][item]))
        return tuple(sentences)

    return [
        replace(
            matrix,
            context=draw(its_roles[: len(matrix.context)]),
            answers=draw(its_roles[len(matrix.context) :]),
            item=None,
            substitution=None,
        )
        for matrix, its_roles in zip(matrices, roles, strict=True)
    ]


def _roles(matrix: Matrix, forms: dict[str, str]) -> list[_Role]:
    """For the context, then the answers: a sentence's form where known, else its place or label.

    Several forms share a balanced label, and a shuffled context's places mean nothing.
    """
    places: list[int | str] = [*range(len(matrix.context)), *matrix.labels]
    return [
        (matrix.clause, forms[text]) if text in forms else (matrix.clause, matrix.sequence, place)
        for text, place in zip(matrix.context + matrix.answers, places, strict=True)
    ]
