"""Rows that a spreadsheet's author adds around the runs: units above them, a total below."""

import math
from collections.abc import Sequence

from analysis.tables.typed import Cells
from analysis.text.numerals import MISSING, parse_number

_TOTALS = {"total", "totals", "grand total", "sum"}
_ROWS_COMPARED = 20


def inside_margins(columns: Sequence[Cells]) -> slice:
    """The tests are narrow on purpose: a row that could be a run stays, to be counted."""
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
