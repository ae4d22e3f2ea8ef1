"""Messages and meanings of any type, as numbers."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = Iterable[Iterable[Hashable]]
"""Lists, tuples, strings, or the rows of an array, a tensor or a DataFrame."""

Codes = NDArray[np.int64]


def as_list(items: Any) -> list[Any]:
    # A DataFrame iterates over its column names, and equal elements of a tensor hash differently.
    items = items.to_numpy() if hasattr(items, "to_numpy") else items
    return list(items.tolist() if hasattr(items, "tolist") else items)


def numbered(rows: Rows) -> list[tuple[int, ...]]:
    """Each distinct symbol becomes a number from 0.

    >>> numbered(["ab", "", "bb"])
    [(0, 1), (), (1, 1)]
    """
    numbers: dict[Hashable, int] = {}
    return [
        tuple(numbers.setdefault(symbol, len(numbers)) for symbol in as_list(row))
        for row in as_list(rows)
    ]


def paired(messages: Rows, meanings: Rows) -> tuple[list[tuple[int, ...]], Codes]:
    """The messages, and their meanings as [messages, attributes]."""
    said, meant = numbered(messages), numbered(meanings)
    if len(said) != len(meant):
        raise ValueError(f"There are {len(said)} messages but {len(meant)} meanings.")
    if len(sizes := set(map(len, meant))) > 1:
        raise ValueError(f"Meanings have from {min(sizes)} to {max(sizes)} attributes, not equal.")
    return said, np.array(meant, dtype=np.int64).reshape(len(meant), max(sizes, default=0))
