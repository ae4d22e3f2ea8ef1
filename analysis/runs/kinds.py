"""Which of a table's columns are parameters, and which are results."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import pandas as pd

from analysis.goals import guess_goal
from analysis.io.dialects import ANYONES, POOLED, Dialect, dialect_of
from analysis.io.values import label
from analysis.runs.stages import stage_column

_MOST_CHOICES = 7


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(^|[\W_])({'|'.join(words.split())})($|[\W_])", re.IGNORECASE)


_SPLIT_NAME = _any_word("train training val valid validation dev eval test best final")
_SETTING_NAME = _any_word(
    "lr learning.rate drop.?out decay momentum batch warmup temperature threshold"
)


class Kinds(NamedTuple):
    """Headers."""

    parameters: list[str]
    results: list[str]
    is_guess: bool


def find_kinds(runs: pd.DataFrame, outcomes: Collection[int]) -> Kinds:
    """`outcomes` holds the places of columns that are known to be results."""
    dialect, stage = dialect_of(runs.columns), stage_column(runs)
    roles = {
        place: dialect.split(header)[0]
        for place, header in enumerate(map(str, runs.columns))
        if not dialect.is_bookkeeping(header) and place != stage
    }
    numeric = [at for at in roles if roles[at] != "tags" and _has_numbers(runs.iloc[:, at])]
    marked = [at for at in roles if roles[at] == "params"]
    guessed = []
    if dialect.is_download or (dialect in (ANYONES, POOLED) and not marked):
        guessed = [at for at in _settings(runs, dialect, outcomes) if at in roles and not roles[at]]
    if set(numeric) <= set(guessed):
        guessed = []  # Something must have been measured.
    parameters = sorted(marked + guessed)
    return Kinds(
        [str(runs.columns[at]) for at in parameters],
        [str(runs.columns[at]) for at in numeric if at not in parameters],
        is_guess=bool(guessed),
    )


def _settings(runs: pd.DataFrame, dialect: Dialect, outcomes: Collection[int]) -> Iterator[int]:
    """Tools and people both put the parameters first, so these end at the first result."""
    previous = ""
    for place, (header, column) in enumerate(runs.items()):
        if dialect.is_bookkeeping(str(header)):
            continue
        role, name = dialect.split(str(header))
        repeats = column.map(label).nunique() <= column.count() / 2  # a list cannot be hashed
        is_result = bool(guess_goal(name)) and not (repeats and dialect.is_download)
        if _SPLIT_NAME.search(name) and not _SETTING_NAME.search(name):
            is_result |= column.dtype.kind == "f" and not repeats
        # A download sorts its parameters, then its results, so a step back marks the first result.
        if dialect.is_download and name < previous and name.casefold() < previous.casefold():
            is_result = True
        if role == "results" or place in outcomes or (is_result and _has_numbers(column)):
            return
        if not _names_runs(column) and (
            dialect.is_download or repeats or _SETTING_NAME.search(name)
        ):
            yield place
        previous = name


def _has_numbers(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "iuf" and bool(column.notna().any())


def _names_runs(column: "pd.Series[Any]") -> bool:
    """A run's own name or folder is often among its settings, and would explain every result."""
    return column.dtype == "str" and column.nunique() == len(column) > _MOST_CHOICES
