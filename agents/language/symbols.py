"""Messages and meanings of any type, as numbers."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.language.interactions import Interaction, meanings_of, messages_of

Rows = Iterable[Iterable[Hashable]]
"""Lists, tuples, strings, or the rows of an array, a tensor or a DataFrame."""

Said = Rows | Interaction
"""Messages, or an EGG `Interaction` that holds them."""

Codes = NDArray[np.int64]

_SPACED = re.compile(r"\d+(?: \d+)+")


def as_list(items: Any) -> list[Any]:
    # A DataFrame iterates over its column names, and equal elements of a tensor hash differently.
    items = items.to_numpy() if hasattr(items, "to_numpy") else items
    return list(items.tolist() if hasattr(items, "tolist") else items)


def as_messages(said: Said) -> list[Any]:
    return messages_of(said) if isinstance(said, Interaction) else as_list(said)


def numbered(rows: Said) -> list[tuple[int, ...]]:
    """Each distinct symbol becomes a number from 0.

    >>> numbered(["ab", "", "bb"])
    [(0, 1), (), (1, 1)]
    """
    messages = as_messages(rows)
    for message in messages:
        _check(message)
    return _codes(messages)


def _check(message: Any) -> None:
    if _is_missing(message) or (isinstance(message, str) and _SPACED.fullmatch(message)):
        raise ValueError(
            f"{message!r} is not a sequence of symbols. "
            'For a column of spaced symbols, pass column.fillna("").str.split().'
        )
    if any(map(_is_missing, as_list(message))):
        raise ValueError("A message holds a missing value. Remove the padding first.")


def _codes(rows: list[Any]) -> list[tuple[int, ...]]:
    """All missing values share a code, though no NaN equals another."""
    numbers: dict[Hashable, int] = {}
    return [
        tuple(numbers.setdefault(None if _is_missing(v) else v, len(numbers)) for v in as_list(row))
        for row in rows
    ]


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def paired(messages: Said, meanings: Rows | None) -> tuple[list[tuple[int, ...]], Codes]:
    """The messages, and their meanings as [messages, attributes]."""
    if meanings is None:
        if not isinstance(messages, Interaction):
            raise TypeError("Pass the meanings too. Only an Interaction brings its own.")
        meanings = meanings_of(messages)
    said, meant = numbered(messages), _codes(as_list(meanings))
    if len(said) != len(meant):
        raise ValueError(f"There are {len(said)} messages but {len(meant)} meanings.")
    if len(sizes := set(map(len, meant))) > 1:
        raise ValueError(f"Meanings have from {min(sizes)} to {max(sizes)} attributes, not equal.")
    return said, np.array(meant, dtype=np.int64).reshape(len(meant), max(sizes, default=0))
