"""Tables of runs as files: CSV and TSV as people save them, JSON, Parquet and workbooks."""

import csv
import gzip
import io
import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.errors import InputError
from analysis.io import delimited, json_runs, parquet
from analysis.io.atomic import write_atomically
from analysis.io.cells import MISSING, fold, guard, parse_number, unguard
from analysis.io.column_types import Cells, typed_table
from analysis.io.delimited import SAMPLE_ROWS, Layout, Row
from analysis.io.dialects import dialect_of
from analysis.io.limits import MAX_BYTES, check_size
from analysis.io.text import GZIP, read_file, text_and_notes
from analysis.io.values import label, plain

NOTES = "sweeplab.notes"
"""The key in a DataFrame's `attrs` of what an analysis must say about how it was read."""

_ZIP = b"PK\x03\x04"
# As Python strings, cells take ten times their size in the file, so few are held at a time.
_CELLS_AT_A_TIME = 200_000
_TOTALS = {"total", "totals", "grand total", "sum"}
_ROWS_COMPARED = 20


class TableFile(NamedTuple):
    runs: pd.DataFrame
    lines: Sequence[int]
    """Each run's line of text or row of a sheet. Parquet and a JSON array have none."""


def read_table(path: str | Path) -> pd.DataFrame:
    """A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, which may be gzipped.

    `runs.xlsx#Final` names a sheet.
    """
    return read_table_file(path).runs


def read_table_file(path: str | Path, wanted: Sequence[str] = ()) -> TableFile:
    """`wanted` names columns, to tell the sheet with the runs from a workbook's others."""
    file, sheet = file_and_sheet(path)
    source = str(file)
    content = _unpacked(read_file(file), source)
    if parquet.is_parquet(content):
        runs = with_named_index(parquet.from_parquet(content, source))
        return TableFile(runs.reset_index(drop=True), ())
    if content.startswith(_ZIP):
        from analysis.io.workbook import sheet_rows  # openpyxl loads slowly

        return _from_sheet(sheet_rows(content, source, sheet, wanted), source)
    text, notes = text_and_notes(content, source)
    del content
    if json_runs.is_json(text, without_gz(file).suffix.lower()):
        table = TableFile(*json_runs.from_json(text, source))
    else:
        layout, lines = delimited.find_layout(text, source), text.count("\n")
        check_size(source, rows=lines - 1, cells=text.count(layout.separator) + lines)
        table = _from_rows(delimited.body(text, source, layout), layout, source)
    return table._replace(runs=with_notes(table.runs, notes))


def with_notes(runs: pd.DataFrame, notes: Sequence[str]) -> pd.DataFrame:
    if notes:
        runs = runs.copy(deep=False)
        runs.attrs[NOTES] = list(notes)
    return runs


def _unpacked(content: bytes, source: str) -> bytes:
    if not content.startswith(GZIP):
        return content
    try:
        with gzip.open(io.BytesIO(content)) as file:
            check_size(source, size=file.seek(MAX_BYTES + 1))  # Seeking keeps nothing in memory.
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error):
        raise InputError(
            f"{source}: this gzip file is cut off or damaged. Pack or copy it again."
        ) from None


def without_gz(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def file_and_sheet(path: str | Path) -> tuple[Path, str | None]:
    file, mark, sheet = str(path).rpartition("#")
    if mark and file.lower().endswith((".xlsx", ".xlsm")):
        return Path(file), sheet
    return Path(path), None


def _from_sheet(rows: list[Row], source: str) -> TableFile:
    line, header = delimited.header_row(rows[:SAMPLE_ROWS], source)
    width = max(len(cells) for _, cells in rows)
    layout = Layout(",", line, [name.strip() for name in _padded(header, width)])
    return _from_rows(delimited.under_header(rows, layout), layout, source)


def _from_rows(rows: Iterable[Row], layout: Layout, source: str) -> TableFile:
    lines, columns = _transposed(rows, len(layout.header))
    inside = _rows_of_runs(columns)
    named = _named([cells[inside] for cells in columns], layout, source)
    return TableFile(typed_table(named, lines[inside], source, layout.separator), lines[inside])


def _transposed(rows: Iterable[Row], width: int) -> tuple[list[int], list[Cells]]:
    lines: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    remaining = iter(rows)
    while batch := list(islice(remaining, _CELLS_AT_A_TIME // width + 1)):
        lines += [line for line, _ in batch]
        flat = pa.array(list(chain.from_iterable(_padded(cells, width) for _, cells in batch)))
        for place, column in enumerate(chunks):
            column.append(flat.take(np.arange(place, len(flat), width)))
    return lines, [pa.chunked_array(column, pa.string()) for column in chunks]


def _padded(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]


def _named(columns: list[Cells], layout: Layout, source: str) -> dict[str, Cells]:
    dialect = dialect_of(layout.header)
    named: dict[str, Cells] = {}
    for place, (heading, cells) in enumerate(zip(layout.header, columns, strict=True)):
        if not heading and not "".join(cells.to_pylist()).strip():
            continue
        name = unguard(heading) or f"column {place + 1}"
        if named.setdefault(name, cells).equals(cells):
            continue
        if not dialect.is_download:
            raise InputError(
                f"{source}, line {layout.header_line}: the header has `{name}` twice, with "
                "different values. Rename or delete one."
            )
        # A parameter is named as one of the tool's own columns, or a result as a parameter.
        if dialect.is_bookkeeping(name):
            named[f"params.{name}"] = cells
        else:
            named = {f"params.{n}" if n == name else n: column for n, column in named.items()}
            named[f"metrics.{name}"] = cells
    return named


def _rows_of_runs(columns: Sequence[Cells]) -> slice:
    """Without what a spreadsheet's author adds: a row of units above the runs, a total below.

    The tests are narrow on purpose: a row that could be a run stays, to be counted.
    """
    start, stop = 0, len(columns[0])
    if stop > 2 and _is_units(_row(columns, 0), [cells[1:_ROWS_COMPARED] for cells in columns]):
        start = 1
    if stop - start > 2 and _is_total(_row(columns, -1), [cells[start:-1] for cells in columns]):
        stop -= 1
    return slice(start, stop)


def _row(columns: Sequence[Cells], at: int) -> list[str]:
    return [cells[at].as_py().strip() for cells in columns]


def _is_units(row: Sequence[str], below: Sequence[Cells]) -> bool:
    """It has nothing but words or dashes, and only over columns of numbers."""
    return all(
        not _readings(cell) and any(_numbers(cells, mark) for mark in ".,")
        for cell, cells in zip(row, below, strict=True)
        if cell
    ) and any(cell.casefold() not in MISSING - {"-"} for cell in row)


def _is_total(row: Sequence[str], above: Sequence[Cells]) -> bool:
    """Its one word says so, and one of its numbers is the sum of those above."""
    words = [cell.strip(" :").casefold() for cell in row if cell and not _readings(cell)]
    if len(words) != 1 or words[0] not in _TOTALS:
        return False
    for cell, cells in zip(row, above, strict=True):
        for mark, total in _readings(cell).items():
            parts = _numbers(cells, mark)
            # A few small integers add up by accident, and `sum` may be a real run's pooling.
            adds_up = math.isfinite(total) and math.isclose(sum(parts), total, rel_tol=1e-6)
            if adds_up and total not in parts and len(set(parts)) > 3:
                return True
    return False


def _readings(cell: str) -> dict[str, float]:
    numbers = {mark: parse_number(cell, mark) for mark in ".,"}
    return {mark: number for mark, number in numbers.items() if number is not None}


def _numbers(cells: Cells, mark: str) -> list[float]:
    """The numbers in a column, or none if it holds words too."""
    texts = map(str.strip, cells.to_pylist())
    numbers = [parse_number(text, mark) for text in texts if text.casefold() not in MISSING]
    return [] if None in numbers else [number for number in numbers if number is not None]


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
    columns = [_csv_cells(str(name), column) for name, column in table.items()]
    writer.writerows(zip(*columns, strict=True))
    # A NUL would make the file look binary.
    return text.getvalue().replace("\0", "\\x00").encode(errors="backslashreplace")


def _csv_cells(name: str, column: "pd.Series[Any]") -> list[str]:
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


def with_named_index(runs: pd.DataFrame) -> pd.DataFrame:
    """An index with a name is a column that its owner set aside."""
    is_named = all(name is not None and name not in runs for name in runs.index.names)
    return runs.reset_index() if is_named else runs
