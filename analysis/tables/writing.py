"""A table of runs as a file."""

import csv
import io
from pathlib import Path

import pandas as pd

from analysis.atomic import write_atomically
from analysis.errors import InputError
from analysis.runs.tidying import with_named_index
from analysis.tables import parquet
from analysis.tables.cells import guard, write_column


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
    columns = [write_column(str(name), column) for name, column in table.items()]
    writer.writerows(zip(*columns, strict=True))
    # A NUL would make the file look binary.
    return text.getvalue().replace("\0", "\\x00").encode(errors="backslashreplace")
