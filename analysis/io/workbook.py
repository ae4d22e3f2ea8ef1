"""The sheet of an xlsx workbook that holds the runs, as the rows of text that a CSV file has."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from analysis.errors import InputError, nearest_or_all
from analysis.io.delimited import SAMPLE_ROWS, Row, header_row
from analysis.io.dialects import dialect_of, matches
from analysis.io.limits import check_size

_FORMULA_OR_MERGE = re.compile(rb"<(\w+:)?(f[ >]|mergeCell )")
_MERGED = re.compile(rb'mergeCell ref="([A-Z0-9:]+)"')


def sheet_rows(content: bytes, source: str, sheet: str | None, wanted: Sequence[str]) -> list[Row]:
    """Each row that holds anything, with its number. Of several sheets, `wanted` may pick one."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and charts that it skips
            # Streaming is lighter, but it does not show which cells are merged.
            streams = not _has_formulas_or_merges(content, source)
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=streams, data_only=True)
            if streams:
                for each in book.worksheets:
                    each.reset_dimensions()  # Some writers misstate them.
            else:
                check_size(source, cells=sum(s.max_row * s.max_column for s in book.worksheets))
            chosen = book[_choose(book, source, sheet, wanted)]
            if not streams:
                _complete(chosen, openpyxl.load_workbook(io.BytesIO(content))[chosen.title])
            return list(_rows(chosen, source))
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(
            f"{source}: this is not an xlsx workbook, or it is cut off or damaged. "
            "Save the table again as .xlsx or .csv."
        ) from None


def _has_formulas_or_merges(content: bytes, source: str) -> bool:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(source, size=sum(part.file_size for part in archive.infolist()))
        sheets = [archive.read(name) for name in archive.namelist() if "/worksheets/" in name]
    # openpyxl makes an object for each merged cell as it loads.
    merged = [CellRange(ref.decode()).size for sheet in sheets for ref in _MERGED.findall(sheet)]
    check_size(source, cells=sum(each["rows"] * each["columns"] for each in merged))
    return any(map(_FORMULA_OR_MERGE.search, sheets))


def _choose(book: Any, source: str, sheet: str | None, wanted: Sequence[str]) -> str:
    titles: list[str] = [each.title for each in book.worksheets]
    if sheet is not None:
        if sheet not in titles:
            raise InputError(
                f"{source}: there is no sheet `{sheet}`.{nearest_or_all(sheet, titles)}"
            )
        return sheet
    merits = {title: _merit(book[title], source, wanted) for title in titles}
    best = [title for title in titles if merits[title] == max(merits.values())]
    if len(best) > 1 and merits[best[0]][0]:
        raise InputError(
            f"{source}: the runs could be on the sheet {' or '.join(f'`{t}`' for t in best)}. "
            f"Name one, as in '{source}#{best[0]}'."
        )
    return best[0]


def _merit(sheet: Any, source: str, wanted: Sequence[str]) -> tuple[bool, int, bool, bool]:
    """Whether it has rows, how many wanted columns, whether it is shown and is more than a note."""
    rows = list(islice(_rows(sheet, source), SAMPLE_ROWS))
    if not rows:
        return False, 0, False, False
    line, header = header_row(rows, sheet.title)
    found = sum(bool(matches(header, name, dialect_of(header))) for name in wanted)
    is_table = sum(map(bool, header)) > 1 and sum(number > line for number, _ in rows) > 3
    return True, found, sheet.sheet_state == "visible", is_table


def _complete(values: Any, formulas: Any) -> None:
    """Fills the cells that look empty and are not."""
    for row in formulas.iter_rows():
        for cell in row:
            # A formula has no value until a spreadsheet computes it, and pandas writes any text
            # that starts with = as one. A computed empty text has the type "str".
            value = values.cell(cell.row, cell.column)
            if cell.data_type == "f" and value.value is None and value.data_type == "n":
                value.value = getattr(cell.value, "text", cell.value)
    for merged in list(values.merged_cells.ranges):
        if merged.min_col == merged.max_col:  # one that spans columns is a title
            first = values.cell(merged.min_row, merged.min_col).value
            values.unmerge_cells(str(merged))
            for row_number, column in merged.cells:
                values.cell(row_number, column).value = first


def _rows(sheet: Any, source: str) -> Iterator[Row]:
    """Counted as they come: the file stores a shared text once, and no empty cell."""
    width = size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if "".join(cells).strip():
            width, size = max(width, len(cells)), size + sum(map(len, cells))
            check_size(source, cells=number * width, size=size)
            yield number, cells
