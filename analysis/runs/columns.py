"""A column of the runs, read as numbers and as labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Labels, Mask
from analysis.errors import RowError
from analysis.runs.dialects import SWEEPLAB, dialect_of
from analysis.runs.names import find_column, matches
from analysis.runs.spellings import one_spelling
from analysis.runs.values import as_number, is_truth, label, spelling
from analysis.text.numerals import NULLS, shows_decimal_comma

_MOST_CATEGORIES = 5
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class Column:
    """One column under the spec's name for it. Every array has an entry for each run."""

    name: str
    values: Labels
    labels: Labels
    numbers: Floats  # NaN where a cell is missing or is not a number
    words: Mask  # the cells that hold something other than a number
    categorical: bool
    nulls: Mask  # the empty cells that are a setting, since a sweep's own rows have no gaps
    keys: "pd.Series[Any] | None"  # what the table calls each run
    notes: tuple[str, ...] = ()  # for a reader of its categories

    def require_numbers(self, runs: Mask) -> None:
        """Refuses a word in any of `runs`: leaving out a run that "diverged" is for its owner."""
        rows = np.flatnonzero(self.words & runs)
        if not len(rows):
            return
        row, text = int(rows[0]), self.labels[rows[0]]
        run = "this run" if self.keys is None else f"run {label(self.keys.iloc[row])}"
        quote = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
        others = f", and {len(rows) - 1:,} more in other rows" if len(rows) > 1 else ""
        raise RowError(
            row,
            f"{run} has `{quote}` where `{self.name}` needs a number{others}. "
            "Correct the cell, or empty it to count the value as missing.",
        )


def read_column(runs: pd.DataFrame, name: str) -> Column:
    """A column that the table lacks reads as missing in every run."""
    place = find_column(runs, name)
    series = pd.Series([None] * len(runs)) if place is None else runs.iloc[:, place]
    headers, dialect = [str(header) for header in runs.columns], dialect_of(runs.columns)
    values = series.to_numpy(dtype=object)
    labels = np.array([label(value) for value in values], dtype=object)
    if series.dtype.kind in "biuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        words = np.zeros(len(runs), dtype=bool)
    else:
        numbers, words = _numbers(values, labels)
    # What a sweep wrote or pandas was told to keep is meant as it stands.
    is_declared = isinstance(series.dtype, pd.CategoricalDtype)
    is_literal = is_declared or dialect is SWEEPLAB
    if not is_literal:
        labels[_gaps(numbers, words, labels)] = ""
    is_own = np.zeros(len(runs), dtype=bool)
    if dialect is SWEEPLAB:
        is_own = runs.iloc[:, matches(headers, "draw", dialect)[0]].notna().to_numpy()
    key = matches(headers, "trial", dialect)
    notes: list[str] = []
    if series.dtype.kind not in "biuf" and key != [place]:
        spelt, notes = one_spelling(name, labels, is_literal)
        values, labels = np.where(spelt == labels, values, spelt), spelt
    return Column(
        name=name,
        values=values,
        labels=labels,
        numbers=numbers,
        words=words,
        categorical=is_declared or _are_categories(numbers, words, labels),
        nulls=is_own & (labels == ""),
        keys=runs.iloc[:, key[0]] if key else None,
        notes=tuple(notes),
    )


def finite_numbers(runs: pd.DataFrame, column: str) -> "pd.Series[float]":
    """A column as floats. NaN wherever a run has no finite number, or the table lacks the column.

    >>> finite_numbers(pd.DataFrame({"loss": [2, "diverged", float("inf")]}), "loss").tolist()
    [2.0, nan, nan]
    """
    found = read_column(runs, column).numbers
    return pd.Series(np.where(np.isfinite(found), found, np.nan), runs.index, name=column)


def _numbers(values: Labels, labels: Labels) -> tuple[Floats, Mask]:
    texts = {value.strip() for value in values if isinstance(value, str)}
    mark = "," if any(map(shows_decimal_comma, texts)) else "."
    parsed = [as_number(value, mark) for value in values]
    numbers = np.array(parsed, dtype=np.float64)
    words = np.array([number is None for number in parsed], dtype=bool)
    # Among losses, "no" is not a loss of 0.
    if (np.isfinite(numbers) & (numbers != 0) & (numbers != 1)).any():
        words |= np.array([is_truth(name) for name in labels], dtype=bool)
        numbers[words] = np.nan
    return numbers, words


def _gaps(numbers: Floats, words: Mask, labels: Labels) -> list[int]:
    """The rows with a word such as NA, if it stands among numbers."""
    rows = np.flatnonzero(np.isnan(numbers) & ~words & (labels != ""))
    if not len(rows) or sum(not is_truth(n) for n in labels[np.isfinite(numbers)]) <= words.sum():
        return []
    return [int(row) for row in rows if spelling(labels[row]) not in NULLS]


def _are_categories(numbers: Floats, words: Mask, labels: Labels) -> bool:
    """[200, 400, "auto"] are, but one "diverged" among losses is a stray word."""
    texts = int((np.isnan(numbers) & (labels != "")).sum())
    finite = numbers[np.isfinite(numbers)]
    is_stray = texts == words.sum() == 1 and len(finite) > 1
    few = len(np.unique(finite)) <= _MOST_CATEGORIES
    return texts > 0 and not is_stray and (few or words.sum() > len(finite))
