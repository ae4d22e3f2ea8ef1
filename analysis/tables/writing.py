"""A table of runs as a file."""

import csv
import io
import math
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.atomic import write_atomically
from analysis.errors import InputError
from analysis.runs.tidying import with_named_index
from analysis.runs.values import label, plain
from analysis.tables import parquet
from analysis.text.folding import fold
from analysis.text.guards import guard


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Writes CSV or Parquet, by the suffix, so that `read_table` gives the same analysis."""
    path = Path(path)
    encode = {".csv": to_csv, ".parquet": parquet.to_parquet}.get(path.suffix.lower())
    if encode is None:
        raise InputError(f"{path}: unknown table format. End the name with .csv or .parquet.")
    write_atomically(path, encode(with_named_index(table)))


def to_csv(table: pd.DataFrame) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(guard(str(name)) for name in table.columns)
    columns = [_cells(str(name), column) for name, column in table.items()]
    writer.writerows(zip(*columns, strict=True))
    # A NUL would make the file look binary.
    return text.getvalue().replace("\0", "\\x00").encode(errors="backslashreplace")


def _cells(name: str, column: "pd.Series[Any]") -> list[str]:
    """Floats keep every digit, and lists and dicts become JSON."""
    if pd.api.types.is_float_dtype(column):
        numbers = column.to_numpy(dtype=float, na_value=math.nan).tolist()
        return [repr(number) if number == number else "" for number in numbers]
    values = [plain(value) for value in column.tolist()]
    among_values = any(label(value) and not isinstance(value, str) for value in values)
    return [
        guard(value, lookalikes=fold(name) != "trial", among_values=among_values)
        if isinstance(value, str)
        else label(value)
        for value in values
    ]
