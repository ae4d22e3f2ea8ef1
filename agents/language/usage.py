"""How much of the channel a language uses."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from agents.language.symbols import Said, numbered


def message_entropy(messages: Said) -> float | None:
    """The entropy in bits of whole messages.

    >>> message_entropy(["a", "a", "ab", "ba"])
    1.5
    """
    counts = Counter(numbered(messages))
    return entropy(list(counts.values())) if counts else None


def vocabulary_used(messages: Said) -> int:
    """The number of distinct symbols."""
    return len({symbol for message in numbered(messages) for symbol in message})


def entropy(counts: ArrayLike) -> float:
    """In bits, of the distribution that has these positive counts."""
    shares = np.asarray(counts) / np.sum(counts)
    return float(shares @ np.log2(1 / shares))
