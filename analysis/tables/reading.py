"""A file as a table of runs."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.errors import InputError
from analysis.runs.dialects import dialect_of
from analysis.tables import parquet
from analysis.tables.margins import inside_margins
from analysis.tables.typed import Cells, typed_table
from analysis.text.decoding import decode
from analysis.text.delimited import (
    SAMPLE_ROWS,
    Layout,
    Row,
    body,
    find_layout,
    header_row,
    under_header,
)
from analysis.text.files import read_file
from analysis.text.guards import unguard

_ZIP = b"PK\x03\x04"
# As Python strings, cells take ten times their size in the file, so few are held at a time.
_CELLS_AT_A_TIME = 200_000


class TableFile(NamedTuple):
    runs: pd.DataFrame
    lines: Sequence[int]
    """Each run's line of text or row of a sheet. Parquet has none."""


def read_table(path: str | Path) -> pd.DataFrame:
    """A Parquet or xlsx file, or a CSV or TSV file as a person or a spreadsheet saved it.

    `runs.xlsx#Final` names a sheet.
    """
    return read_table_file(path).runs


def read_table_file(path: str | Path, wanted: Sequence[str] = ()) -> TableFile:
    """`wanted` names columns, to tell the sheet with the runs from a workbook's others."""
    file, sheet = file_and_sheet(path)
    source = str(file)
    content = read_file(file)
    if parquet.is_parquet(content):
        return TableFile(parquet.from_parquet(content, source), ())
    if content.startswith(_ZIP):
        from analysis.tables.workbook import sheet_rows  # openpyxl loads slowly

        return _from_sheet(sheet_rows(content, source, sheet, wanted), source)
    text = decode(content, source)
    del content
    layout = find_layout(text, source)
    return _from_rows(body(text, source, layout), layout, source)


def file_and_sheet(path: str | Path) -> tuple[Path, str | None]:
    file, mark, sheet = str(path).rpartition("#")
    if mark and file.lower().endswith((".xlsx", ".xlsm")):
        return Path(file), sheet
    return Path(path), None


def _from_sheet(rows: list[Row], source: str) -> TableFile:
    if not rows:
        raise InputError(f"{source}: there is no table in it. It needs a header row, then rows.")
    line, header = header_row(rows[:SAMPLE_ROWS])
    width = max(len(cells) for _, cells in rows)
    layout = Layout(",", line, [name.strip() for name in _padded(header, width)])
    return _from_rows(under_header(rows, layout), layout, source)


def _from_rows(rows: Iterable[Row], layout: Layout, source: str) -> TableFile:
    lines, columns = _transposed(rows, len(layout.header))
    inside = inside_margins(columns)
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
