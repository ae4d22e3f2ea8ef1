"""Whether each part of a message is about one attribute (Chaabouni et al., 2020)."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from agents.language.symbols import Codes, Rows, Said, paired
from agents.language.usage import entropy

_ENDED = -1


def positional_disentanglement(messages: Said, meanings: Rows | None = None) -> float | None:
    """1 if the symbol at each position tells one attribute alone. Having ended counts as a symbol.

    >>> positional_disentanglement(["ax", "ay", "bx", "by"], [(0, 0), (0, 1), (1, 0), (1, 1)])
    1.0
    """
    said, meant = paired(messages, meanings)
    return _information_gap(itertools.zip_longest(*said, fillvalue=_ENDED), meant)


def bag_of_symbols_disentanglement(messages: Said, meanings: Rows | None = None) -> float | None:
    """1 if the count of each symbol tells one attribute alone, wherever the symbol stands."""
    said, meant = paired(messages, meanings)
    symbols = sorted({symbol for message in said for symbol in message})
    return _information_gap(([m.count(symbol) for m in said] for symbol in symbols), meant)


def _information_gap(parts: Iterable[Sequence[int]], meanings: Codes) -> float | None:
    """The mean of (I(s; a₁) − I(s; a₂)) / H(s) over the parts s that vary.

    a₁ and a₂ are the two attributes that share most information with s.
    """
    if meanings.shape[1] < 2:
        return None
    gaps = []
    for part in map(np.array, parts):
        if uncertainty := _entropy_of(part):
            *_, second, first = sorted(_mutual_information(part, a) for a in meanings.T)
            gaps.append((first - second) / uncertainty)
    return float(np.mean(gaps)) if gaps else None


def _mutual_information(part: Codes, attribute: Codes) -> float:
    # scikit-learn's takes ten times as long, and a large vocabulary needs thousands.
    joint = part * (attribute.max() + 1) + attribute
    return _entropy_of(part) + _entropy_of(attribute) - _entropy_of(joint)


def _entropy_of(values: Codes) -> float:
    return entropy(np.unique_counts(values).counts)
