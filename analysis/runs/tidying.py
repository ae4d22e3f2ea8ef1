"""Another tool's DataFrame, with the same runs, in the shape that its file would be read in."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.cells import fold, parse_number
from analysis.io.dialects import MLFLOW, MLFLOW_DOWNLOAD, SWEEPLAB, dialect_of
from analysis.io.tables import NOTES, with_named_index, with_notes

PARENT = "tags.mlflow.parentRunId"


def tidy(runs: pd.DataFrame) -> pd.DataFrame:
    """The same rows in the same order. `runs` itself is left alone."""
    notes = runs.attrs.get(NOTES, ())
    if isinstance(runs.columns, pd.MultiIndex):  # as from `trials_dataframe(multi_index=True)`
        parts = [[str(part) for part in header if part != ""] for header in runs.columns]
        runs = runs.set_axis(["_".join(header) for header in parts], axis="columns")
    runs = _each_header_once(with_named_index(runs).rename(columns=str)).infer_objects()
    runs = _with_own_spelling(runs)
    if dialect_of(runs.columns) is MLFLOW_DOWNLOAD:
        runs = runs.apply(_with_negatives)
    return with_notes(_from_mlflow(runs) if dialect_of(runs.columns) is MLFLOW else runs, notes)


def _each_header_once(runs: pd.DataFrame) -> pd.DataFrame:
    """Tables joined side by side repeat the columns that they share."""
    repeats = runs.columns.duplicated()
    first = runs.loc[:, ~repeats]
    for header, column in runs.loc[:, repeats].items():
        if not column.equals(first[str(header)]):
            raise InputError(
                f"the table has `{header}` twice, with different values. Rename or delete one."
            )
    return first


def _with_own_spelling(runs: pd.DataFrame) -> pd.DataFrame:
    """Columns that are looked up by their exact name, such as `draw`, survive a retyped header."""
    dialect = dialect_of(runs.columns)
    if dialect not in (SWEEPLAB, MLFLOW) or SWEEPLAB.fits(frozenset(runs.columns)):
        return runs  # As a sweep wrote them, `Sweep` is a parameter.
    own = {*dialect.keys, *dialect.status, *dialect.bookkeeping}
    retyped = {fold(header): header for header in reversed(runs.columns)}
    return runs.rename(columns={retyped[n]: n for n in own if n in retyped and n not in runs})


def _with_negatives(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The download has an apostrophe before a minus sign, which `pandas.read_csv` takes as text."""
    if column.dtype == "str" and column.str.startswith("'-").any():
        with suppress(ValueError):
            return pd.to_numeric(column.str.removeprefix("'"))
    return column


def _from_mlflow(runs: pd.DataFrame) -> pd.DataFrame:
    parents = parent_rows(runs)
    columns = {}
    for header, column in runs.items():
        role, _ = MLFLOW.split(str(header))
        if role == "params":
            columns[str(header)] = _typed(_inherited(column, parents))
        elif role == "results" and column.dtype.kind == "f":
            # MLflow's databases hold infinity as the largest float.
            columns[str(header)] = column.mask(column.abs() == sys.float_info.max, column * np.inf)
    return runs.assign(**columns)


def parent_rows(runs: pd.DataFrame) -> list[int]:
    """For each run, the row of the run that it is nested in, or its own."""
    if PARENT not in runs or "run_id" not in runs:
        return list(range(len(runs)))
    rows = {key: row for row, key in enumerate(runs["run_id"])}
    return [rows.get(parent, row) for row, parent in enumerate(runs[PARENT])]


def _inherited(column: "pd.Series[Any]", parents: list[int]) -> "pd.Series[Any]":
    """A nested run has the parameters of the runs above it, unless it sets its own."""
    while True:
        filled = column.where(column.notna(), column.iloc[parents].to_numpy())
        if filled.count() == column.count():
            return column
        column = filled


def _typed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """MLflow holds parameters as text, where 1e-3 and 0.001 differ."""
    meaning = {value: _meaning(value) for value in column if isinstance(value, str)}
    if all(isinstance(value, str) for value in meaning.values()):
        return column
    values = [meaning.get(value) if isinstance(value, str) else value for value in column]
    return pd.Series(values, index=column.index, dtype=object).infer_objects()


def _meaning(text: str) -> Any:
    if text in ("True", "False"):
        return text == "True"
    try:
        float(text)  # Not the spreadsheets' spellings: "64,128" is two sizes.
    except ValueError:
        return text
    return text if (number := parse_number(text)) is None else number
