"""Which runs searched for the best settings, and which confirmed them on fresh seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.io.cells import fold
from analysis.io.dialects import dialect_of
from analysis.io.values import label, spelling
from analysis.runs.columns import find_columns

STAGE, SEARCH, CONFIRM = "stage", "search", "confirm"


def stage_column(runs: pd.DataFrame, parameters: Sequence[str] = ()) -> int | None:
    """Its place, unless no run confirms or `stage` is a parameter, as other words in it show."""
    dialect = dialect_of(runs.columns)
    for place, (role, name) in enumerate(map(dialect.split, map(str, runs.columns))):
        if fold(name) == STAGE and role != "params":
            words = set(_words(runs, place)) - {"", SEARCH}
            if words == {CONFIRM} and place not in find_columns(runs, parameters):
                return place
    return None


def confirming_runs(runs: pd.DataFrame, place: int) -> Mask:
    """A run without a stage, as from a pooled sweep that had no `confirm`, is a search run."""
    return np.array([word == CONFIRM for word in _words(runs, place)], dtype=bool)


def _words(runs: pd.DataFrame, place: int) -> list[str]:
    return [spelling(label(cell)) for cell in runs.iloc[:, place]]
