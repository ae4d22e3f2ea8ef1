"""Which of a table's columns are parameters, and which are results."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from analysis.dialects import dialect_of

_MOST_CHOICES = 7
_RESULT_NAME = re.compile(
    r"(^|[\W_])(loss|acc|accuracy|score|f1|auc|error|mse|rmse|mae|r2|reward|return|precision"
    r"|recall|perplexity|bleu)($|[\W_])",
    re.IGNORECASE,
)


def parameters_and_results(
    runs: pd.DataFrame, outcomes: Collection[int]
) -> tuple[list[str], list[str]]:
    """Their headers. `outcomes` holds the places of columns that are known to be results."""
    dialect = dialect_of(runs.columns)
    parameters, results = [], []
    may_be_parameter, previous = dialect.is_download, ""
    for place, (name, column) in enumerate(runs.items()):
        header = str(name)
        if dialect.is_bookkeeping(header):
            continue
        role, short = dialect.split(header)
        has_numbers = column.dtype.kind in "iuf" and column.notna().any()
        # A download sorts its parameters, then its results, so a step back marks the first result.
        steps_back = short < previous and short.casefold() < previous.casefold()
        is_result = has_numbers and (steps_back or _looks_measured(short, column))
        if role == "results" or place in outcomes or is_result:
            may_be_parameter = False
        if role == "params" or (role is None and may_be_parameter and not _names_runs(column)):
            parameters.append(header)
        elif has_numbers and role != "tags":
            results.append(header)
        previous = short
    return parameters, results


def _names_runs(column: "pd.Series[Any]") -> bool:
    """A run's own name or folder is often among its settings, and would explain every result."""
    return column.dtype == "str" and column.nunique() == len(column) > _MOST_CHOICES


def _looks_measured(name: str, column: "pd.Series[Any]") -> bool:
    return bool(_RESULT_NAME.search(name)) and column.nunique() > column.count() / 2
