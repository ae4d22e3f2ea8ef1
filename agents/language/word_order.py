"""Which role an agent prefers to put first (section 6.2)."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

CYCLIC = "cyclic"
_TIE = 1e-4  # nats; float32 scores of one message differ by less from batch to batch

Pair = tuple[str, str]


def share_first(advantage: NDArray[np.floating]) -> float | None:
    """How often an order scores better than its reverse, given by how much. A tie counts half."""
    if not len(advantage):
        return None
    return float(np.where(np.abs(advantage) <= _TIE, 0.5, advantage > 0).mean())


def preference(shares: Mapping[Pair, float | None]) -> frozenset[Pair] | None:
    """P^S or P^L: each pair of roles in the order that wins more often. None if one has none."""
    orders = []
    for (first, second), share in shares.items():
        if share is None or share == 0.5:
            return None
        orders.append((first, second) if share > 0.5 else (second, first))
    return frozenset(orders)


def is_transitive(orders: frozenset[Pair]) -> bool:
    return all((a, d) in orders for a, b in orders for c, d in orders if b == c)


def ranking(orders: frozenset[Pair]) -> str:
    """The roles from first to last, or "cyclic".

    >>> ranking(frozenset({("A", "B"), ("C", "A"), ("C", "B")}))
    'C A B'
    """
    if not is_transitive(orders):
        return CYCLIC
    after = Counter(second for _, second in orders)
    return " ".join(sorted({role for pair in orders for role in pair}, key=after.__getitem__))
