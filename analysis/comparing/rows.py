"""What the tables of an `Analysis` share: the types of their columns, and an effect as cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from analysis.comparing.regression import Effect

TESTED = ("estimate", "se", "ci_low", "ci_high", "p")
_TYPES = {
    **dict.fromkeys(["level", "baseline", "value"], "object"),
    **dict.fromkeys(["outcome", "note", "test", "by", "parameter", "keep", "trial"], "str"),
    **dict.fromkeys(["n", "row"], "int64"),
    **dict.fromkeys(["controls", "median_split", "as_written", "changes"], "bool"),
    "pairs": "Int64",
}


def result_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """A column has the same type in every table, however few its rows."""
    table = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    return table.astype({name: _TYPES.get(name, "float64") for name in columns})


def numbers_of(effect: Effect) -> dict[str, Any]:
    return {name: getattr(effect, name) for name in (*TESTED, "note")}
