"""What a cell of any type means as a label or as a number.

A CSV file loses types, so both meanings are the same for a value and for its text.
"""

import json
import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.io.cells import MISSING, TO_ASCII, TRUTHS, parse_number

_TRUTHS = {**TRUTHS, "yes": True, "no": False}
_WORDS = {**dict.fromkeys(MISSING, math.nan), **_TRUTHS}
_PLAIN = frozenset({str, int, float, bool})
_AS_SEEN = {**TO_ASCII, **dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))}


def plain(value: Any) -> Any:
    """A value made only of what JSON can hold, with None for a missing one."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value)


def label(value: Any) -> str:
    """The name of a value as an arm or a category, or "" when it is missing.

    >>> [label(value) for value in (1, 1.0, True, "no", [64, 32], math.nan)]
    ['1', '1', 'True', 'no', '[64, 32]', '']
    """
    value = plain(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value + 0.0).removesuffix(".0")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    # macOS stores an accent as a character of its own.
    return "" if value is None else unicodedata.normalize("NFC", str(value))


def label_order(name: str) -> tuple[bool, float, str]:
    """Sorts numbers by size, then words."""
    number = parse_number(name)
    return number is None, number or 0, name


def spelling(name: str) -> str:
    """A label without the differences of case and spacing that typing it again brings.

    >>> {spelling(name) for name in ("OC", "oc", " OC\\u00a0", "O\\u200bC")}
    {'oc'}
    """
    return " ".join(name.translate(_AS_SEEN).casefold().split())


def is_truth(name: str) -> bool:
    return name.strip().casefold() in _TRUTHS


def as_number(value: Any, mark: str = ".") -> float | None:
    """A value as a float: NaN when it is missing, and None when it is not a number."""
    value = plain(value)
    if value is None:
        return math.nan
    if isinstance(value, str):
        text = value.strip().removeprefix("'")  # as a spreadsheet marks a number kept as text
        value = _WORDS.get(text.casefold(), parse_number(text, mark))
    try:
        return float(value) if isinstance(value, int | float) else None
    except OverflowError:
        return math.inf if value > 0 else -math.inf
