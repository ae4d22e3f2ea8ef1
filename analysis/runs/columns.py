"""A column of the runs: found by its name, and read as numbers and as labels.

Prefixes, case and spacing are optional in a name where they do not matter.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Labels, Mask
from analysis.errors import InputError, RowError, did_you_mean, nearest_or_all
from analysis.io.cells import NULLS, fold, parse_number, shows_decimal_comma
from analysis.io.dialects import ANYONES, SWEEPLAB, Dialect, dialect_of, matches
from analysis.io.values import as_number, is_truth, label, spelling
from analysis.wording import listed

_MOST_SUGGESTED = 4
_MOST_CATEGORIES = 5
_LONGEST_QUOTE = 40


def find_column(runs: pd.DataFrame, name: str) -> int | None:
    """The place of the column called `name`, else of the one that differs in prefix or case."""
    headers, dialect = _headers(runs)
    places = matches(headers, name, dialect)
    if len(places) > 1:
        both = " or ".join(f"`{headers[at]}`" for at in places)
        raise InputError(f"`{name}` could be the column {both}. Write the one you mean in full.")
    return places[0] if places else None


def _headers(runs: pd.DataFrame) -> tuple[list[str], Dialect]:
    headers = list(map(str, runs.columns.tolist()))  # Iterating over an Index is far slower.
    return headers, dialect_of(headers)


def find_columns(runs: pd.DataFrame, names: Iterable[str]) -> set[int | None]:
    return {find_column(runs, name) for name in names}


def names_of_column(runs: pd.DataFrame, name: str, among: Iterable[str]) -> list[str]:
    """Those of `among` that mean the same column as `name`. None do if the table lacks it."""
    place = find_column(runs, name)
    return [each for each in among if place is not None and find_column(runs, each) == place]


def short_name(runs: pd.DataFrame, header: str) -> str:
    """A header without its prefix, unless it needs that to be told from another."""
    headers, dialect = _headers(runs)
    short = dialect.split(header)[1]
    return short if [headers[at] for at in matches(headers, short, dialect)] == [header] else header


def require_column(runs: pd.DataFrame, name: str, key: str) -> None:
    """Refuses a name that fits no column or several. `key` says where the user wrote it."""
    try:
        place = find_column(runs, name)
    except InputError as ambiguity:
        raise InputError(f"{key}: {ambiguity}") from None
    if place is None:
        shape = column_for_each_arm(runs) if key == "analysis.compare" else ""
        problem = f"{key}: the runs have no column `{name}`.{_hint(runs, name)} {shape}"
        raise InputError(problem.rstrip())


def column_for_each_arm(runs: pd.DataFrame) -> str:
    """The shape that a comparison needs, if several columns hold numbers and none names arms."""
    if (dialect := dialect_of(runs.columns)) is not ANYONES or runs.empty:
        return ""
    own = runs[[header for header in runs.columns if not dialect.is_bookkeeping(header)]]
    numeric = [str(name) for name, column in own.items() if column.dtype.kind in "iuf"]
    words = (column.map(label) for name, column in own.items() if name not in numeric)
    has_arms = any(1 < column.nunique() < len(column) for column in words)
    if has_arms or len(arms := [n for n in numeric if own[n].dtype.kind == "f"] or numeric) < 2:
        return ""
    one, other = (f"`{name},{label(own[name].iloc[0])}`" for name in arms[:2])
    return (
        f"If {listed(arms)} are arms, the table needs a row for each run: the header `arm,score`, "
        f"then {one}, {other} and so on, as pandas' `melt` gives. Then add "
        "`--set analysis.compare=arm --set analysis.outcomes=score`."
    )


def _hint(runs: pd.DataFrame, name: str) -> str:
    headers, dialect = _headers(runs)
    short = [short_name(runs, header) for header in headers]
    # A tool's own columns come first in its table, and would fill the list.
    if dialect.tool and dialect is not SWEEPLAB:
        short.sort(key=dialect.is_bookkeeping)
    bare = dialect.split(name)[1]
    longer = [f"`{each}`" for each in short if fold(bare) in fold(each)][:_MOST_SUGGESTED]
    return did_you_mean(name, [*short, *headers]) or (
        f" Did you mean {' or '.join(longer)}?" if longer else nearest_or_all(bare, short)
    )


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
    headers, dialect = _headers(runs)
    values = series.to_numpy(dtype=object)
    if series.dtype.kind in "biuf" or isinstance(series.dtype, pd.StringDtype):
        places, distinct = series.factorize(use_na_sentinel=False)  # so each is read only once
        each = pd.Index(distinct).to_numpy(dtype=object)
    else:
        places, each = np.arange(len(values)), values
    names = np.array(list(map(label, each)), dtype=object)
    labels = names[places]
    if series.dtype.kind in "biuf":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        words = np.zeros(len(runs), dtype=bool)
    else:
        numbers, words = (found[places] for found in _numbers(each, names))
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
        spelt, notes = _one_spelling(name, labels, is_literal)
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


def _one_spelling(column: str, labels: Labels, is_literal: bool) -> tuple[Labels, list[str]]:
    """Each label in its commonest spelling, and a note on whatever was merged or left apart."""
    counts = Counter(labels[labels != ""])
    groups = defaultdict(list)
    for name in sorted(counts, key=lambda name: (name != name.strip(), -counts[name], name)):
        groups[spelling(name)].append(name)
    # With nothing else in the column, m and M are more likely two settings than one.
    if is_literal or len(groups) == 1:
        return labels, list(_left_apart(column, list(counts)))
    notes = [
        f'{_quoted(names)} count as one value of {column}, "{names[0]}". If they differ, give '
        "them names that differ in more than case and spaces."
        for names in groups.values()
        if len(names) > 1
    ]
    notes += _left_apart(column, [names[0] for names in groups.values()])
    usual = {name: names[0] for names in groups.values() for name in names}
    return np.array([usual.get(name, "") for name in labels], dtype=object), notes


def _left_apart(column: str, names: list[str]) -> Iterator[str]:
    groups = defaultdict(list)
    for name in sorted(names):
        number = parse_number(name.strip())
        groups[spelling(name).strip(".,;'\"") if number is None else number].append(name)
    for group in groups.values():
        if len(group) > 1:
            yield (
                f"{_quoted(group)} count as separate arms of {column}. If they are one arm, "
                "spell them alike."
            )


def _quoted(names: list[str]) -> str:
    return " and ".join(f'"{name}"' for name in names)
