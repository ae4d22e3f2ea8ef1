"""Which matrices belong together, as told by the sentences that they share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from blm.matrices import Matrix


def with_guessed_items(matrices: list[Matrix]) -> list[Matrix]:
    """Matrices that are linked by shared sentences are one item, named after one of them."""
    items = _linked([(*matrix.context, matrix.answer) for matrix in matrices])
    # In a lexically varied file, all the matrices of a clause are linked.
    if len(set(items)) <= len({matrix.clause for matrix in matrices}):
        return matrices
    return [
        replace(matrix, item=item, item_is_guessed=True)
        for matrix, item in zip(matrices, items, strict=True)
    ]


def families(matrices: Sequence[Matrix]) -> list[str]:
    """For each matrix, a name that it has in common with its item and any that share a sentence.

    Two files may name one item differently, and two items may differ in an optional noun alone.
    """
    return _linked([(f"item\n{m.item}", *m.context, m.answer) for m in matrices])


def _linked(groups: Sequence[Iterable[str]]) -> list[str]:
    """For each group, the least of all the texts that shared ones link it to."""
    parents: dict[str, str] = {}

    def root(text: str) -> str:
        while (parent := parents.setdefault(text, text)) != text:
            parents[text] = text = parents[parent]
        return text

    for group in groups:
        roots = set(map(root, group))
        parents.update(dict.fromkeys(roots, min(roots)))
    return [root(next(iter(group))) for group in groups]
