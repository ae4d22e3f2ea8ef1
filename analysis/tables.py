"""Reading and writing a table of runs."""

import csv
import io
from pathlib import Path

import pandas as pd

from analysis.atomic import write_atomically
from analysis.cells import guard, read_columns, unguard, write_column
from analysis.delimited import body, find_layout
from analysis.errors import InputError
from analysis.margins import without_margins
from analysis.parquet import MAGIC, from_parquet, to_parquet
from analysis.text import decode

_MAX_BYTES = 500 * 10**6


def read_table(path: str | Path) -> pd.DataFrame:
    """A Parquet file, or a CSV or TSV file as a person or a spreadsheet saved it."""
    path = Path(path)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(
                f"{path}: a table can be at most 500 MB. Keep only the columns that you analyse."
            )
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if content.startswith(MAGIC) and (content.endswith(MAGIC) or b"\0" in content[:4096]):
        return from_parquet(content, str(path))
    return _from_csv(content, str(path))


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Writes CSV or Parquet, by the suffix, so that `read_table` gives the same analysis."""
    path = Path(path)
    encode = {".csv": _to_csv, ".parquet": to_parquet}.get(path.suffix.lower())
    if encode is None:
        raise InputError(f"{path}: unknown table format. End the name with .csv or .parquet.")
    write_atomically(path, encode(table))


def _from_csv(content: bytes, source: str) -> pd.DataFrame:
    text = decode(content, source)
    layout = find_layout(text, source)
    rows = without_margins(list(body(text, source, layout)))
    columns: dict[str, list[str]] = {}
    for place, heading in enumerate(layout.header):
        cells = [row[place] if place < len(row) else "" for _, row in rows]
        if not heading and not any(map(str.strip, cells)):
            continue
        name = unguard(heading) or f"column {place + 1}"
        if columns.setdefault(name, cells) != cells:
            raise InputError(
                f"{source}, line {layout.header_line}: the header has `{name}` twice, with "
                "different values. Rename or delete one."
            )
    return read_columns(columns, [line for line, _ in rows], source, layout.separator)


def _to_csv(table: pd.DataFrame) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(guard(str(name)) for name in table.columns)
    columns = [write_column(str(name), column) for name, column in table.items()]
    writer.writerows(zip(*columns, strict=True))
    # A NUL would make the file look binary.
    return text.getvalue().replace("\0", "\\x00").encode(errors="backslashreplace")
