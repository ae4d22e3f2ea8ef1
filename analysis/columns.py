"""Finds the columns that a spec names, and reads them as numbers or labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.delimited import fold
from analysis.errors import InputError, did_you_mean
from analysis.values import as_number, label

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Labels = NDArray[np.object_]

_PREFIXES = ("params.", "results.")
_MOST_CATEGORIES = 5
_MOST_LISTED = 20


@dataclass(frozen=True)
class Column:
    """One column under the spec's name for it. Every array has an entry for each run."""

    name: str
    values: Labels
    labels: Labels
    numbers: Floats  # NaN where a cell is missing or is not a number
    words: Mask  # the cells that hold something other than a number
    categorical: bool


def find_column(runs: pd.DataFrame, name: str) -> int | None:
    """The place of the column called `name`, else of the one that differs in prefix or case."""
    headers = [str(header) for header in runs.columns]
    prefixed = [prefix + name for prefix in _PREFIXES]
    for spell, wanted in ((str, [name]), (str, prefixed), (fold, [name]), (fold, prefixed)):
        places = [at for at, header in enumerate(headers) if spell(header) in map(spell, wanted)]
        if len(places) > 1:
            both = " or ".join(f"`{headers[at]}`" for at in places)
            raise InputError(
                f"`{name}` could be the column {both}. Write the one you mean in full."
            )
        if places:
            return places[0]
    return None


def unknown_column(runs: pd.DataFrame, name: str, key: str) -> InputError:
    headers = [str(header) for header in runs.columns]
    listed = ", ".join(headers[:_MOST_LISTED]) + (", ..." if len(headers) > _MOST_LISTED else "")
    hint = did_you_mean(name, headers) or f" Use one of: {listed}."
    return InputError(f"analysis.{key}: the runs have no column `{name}`.{hint}")


def read_column(runs: pd.DataFrame, name: str) -> Column:
    """A column that the table lacks reads as missing in every run."""
    place = find_column(runs, name)
    series = pd.Series([None] * len(runs)) if place is None else runs.iloc[:, place]
    values = series.to_numpy(dtype=object)
    parsed = [as_number(value) for value in values]
    numbers = np.array(parsed, dtype=np.float64)
    words = np.array([number is None for number in parsed], dtype=bool)
    # [200, 400, "auto"] are categories, but one "diverged" among many losses is a stray word.
    few = len(np.unique(numbers[np.isfinite(numbers)])) <= _MOST_CATEGORIES
    labels = np.array([label(value) for value in values], dtype=object)
    has_text = bool((np.isnan(numbers) & (labels != "")).any())
    return Column(
        name=name,
        values=values,
        labels=labels,
        numbers=numbers,
        words=words,
        categorical=isinstance(series.dtype, pd.CategoricalDtype) or (has_text and few),
    )
