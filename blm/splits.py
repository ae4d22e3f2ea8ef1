"""From a source's matrices to those of a task: its answer sets, its variant and its three parts."""

import random
from collections.abc import Sequence
from typing import TypeVar

from blm.generation.balanced import balance
from blm.generation.variants import make_variant
from blm.items import families
from blm.matrices import Matrix
from blm.params import TaskParams
from sweep.study import InputError

T = TypeVar("T")


def make_parts(matrices: Sequence[Matrix], params: TaskParams) -> list[list[Matrix]]:
    """The matrices for training, validation and test."""
    seed = params.split_seed
    rng = random.Random(f"split {seed}")
    if params.max_items:
        _require_items(matrices, "max_items")
        kept = set(list(dict.fromkeys(matrix.item for matrix in matrices))[: params.max_items])
        matrices = [matrix for matrix in matrices if matrix.item in kept]
    if params.answers == "balanced":
        matrices = balance(matrices, seed)
    if params.split == "random":
        matrices = _at_most(make_variant(matrices, params.variant, seed), params.max_matrices, rng)
        return _deal(matrices, params.split_ratio, rng, "matrices")
    matrices = _at_most(matrices, params.max_matrices, rng)
    _require_items(matrices, "split: item")
    names = families(matrices)
    groups = map(set, _deal(list(dict.fromkeys(names)), params.split_ratio, rng, "items"))
    # Each part is varied by itself, or else test items would lend their sentences to training.
    parts = [[m for m, name in zip(matrices, names, strict=True) if name in g] for g in groups]
    try:
        return [make_variant(part, params.variant, seed) for part in parts]
    except InputError as error:
        raise InputError(f"{error} With `split: item`, this holds for each part.") from None


def _require_items(matrices: Sequence[Matrix], setting: str) -> None:
    if any(matrix.item is None for matrix in matrices):
        raise InputError(
            f"`{setting}` needs each matrix's lexical item, and some have none. Give basic "
            "matrices, add a column Item, or remove the setting."
        )


def _at_most(matrices: Sequence[Matrix], most: int | None, rng: random.Random) -> Sequence[Matrix]:
    return rng.sample(matrices, most) if most and most < len(matrices) else matrices


def _deal(
    things: Sequence[T], ratio: Sequence[float], rng: random.Random, noun: str
) -> list[list[T]]:
    validation, test = (max(1, round(len(things) * (part / sum(ratio)))) for part in ratio[1:])
    if validation + test >= len(things):
        raise InputError(
            f"Of {len(things)} {noun}, none is left to train on once {validation} go to validation "
            f"and {test} to the test. Give more {noun}, or change split_ratio."
        )
    shuffled = rng.sample(things, len(things))
    return [shuffled[validation + test :], shuffled[test : validation + test], shuffled[:test]]
