"""Rows that a spreadsheet's author adds around the runs: units above them, a total below."""

import math
from collections.abc import Sequence

from analysis.delimited import Row
from analysis.numerals import MISSING, parse_number

_TOTALS = {"total", "totals", "grand total", "sum"}
_ROWS_COMPARED = 20


def without_margins(rows: list[Row]) -> list[Row]:
    """The tests are narrow on purpose: a row that could be a run stays, to be counted."""
    if len(rows) > 2 and _is_units(rows[0][1], rows[1:_ROWS_COMPARED]):
        rows = rows[1:]
    if len(rows) > 2 and _is_total(rows[-1][1], rows[:-1]):
        rows = rows[:-1]
    return rows


def _is_units(cells: Sequence[str], below: list[Row]) -> bool:
    """It has nothing but words or dashes, and only over columns of numbers."""
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    return all(
        not _readings(cells[place]) and any(_column(below, place, mark) for mark in ".,")
        for place in filled
    ) and any(cells[place].strip().casefold() not in MISSING - {"-"} for place in filled)


def _is_total(cells: Sequence[str], above: list[Row]) -> bool:
    """Its one word says so, and one of its numbers is the sum of those above."""
    words = [cell.strip(" :").casefold() for cell in cells if cell.strip() and not _readings(cell)]
    if len(words) != 1 or words[0] not in _TOTALS:
        return False
    for place, cell in enumerate(cells):
        for mark, total in _readings(cell).items():
            parts = _column(above, place, mark)
            # A few small integers add up by accident, and `sum` may be a real run's pooling.
            adds_up = math.isfinite(total) and math.isclose(sum(parts), total, rel_tol=1e-6)
            if adds_up and total not in parts and len(set(parts)) > 3:
                return True
    return False


def _readings(cell: str) -> dict[str, float]:
    numbers = {mark: parse_number(cell.strip(), mark) for mark in ".,"}
    return {mark: number for mark, number in numbers.items() if number is not None}


def _column(rows: list[Row], place: int, mark: str) -> list[float]:
    """The numbers in a column, or none if it holds words too."""
    texts = [cells[place].strip() for _, cells in rows if place < len(cells)]
    numbers = [parse_number(text, mark) for text in texts if text.casefold() not in MISSING]
    return [] if None in numbers else [number for number in numbers if number is not None]
