"""Typed columns to the text of CSV cells, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from analysis.delimited import fold
from analysis.errors import InputError
from analysis.numerals import MISSING, TRUTHS, parse_number
from analysis.values import label, plain

# The spreadsheets' own way to say "this is text".
_GUARD = "'"
_FORMULA_STARTS = ("=", "+", "-", "@")
_CELLS_THAT_VOTE = 2000


def guard(text: str, *, lookalikes: bool = False, among_values: bool = False) -> str:
    """Text as a cell that no spreadsheet runs and that `unguard` gives back.

    With `lookalikes`, text that spells a number or a truth value is guarded too. `among_values`
    adds words such as NA, which mean "missing" only in a column that has other types.
    """
    core = text.lstrip(_GUARD)
    strict = core != text
    word = core.casefold()
    needed = (
        core.startswith(_FORMULA_STARTS)
        or core != core.strip()
        or ((lookalikes or strict) and (word in TRUTHS or _is_number(core)))
        or ((among_values or strict) and text and word in MISSING)
    )
    return _GUARD + text if needed else text


def unguard(cell: str) -> str:
    """A cell's text, without stray spaces or the apostrophe that `guard` adds."""
    if cell.startswith(_GUARD) and guard(cell[1:], lookalikes=True, among_values=True) == cell:
        return cell[1:]
    return cell.strip()


def write_column(name: str, column: "pd.Series[Any]") -> list[str]:
    """Floats keep every digit, and lists and dicts become JSON."""
    values = [plain(value) for value in column.tolist()]
    if pd.api.types.is_float_dtype(column):
        return [repr(value) if label(value) else "" for value in values]
    among_values = any(label(value) and not isinstance(value, str) for value in values)
    return [
        guard(value, lookalikes=not _is_key(name), among_values=among_values)
        if isinstance(value, str)
        else label(value)
        for value in values
    ]


def read_columns(
    columns: Mapping[str, Sequence[str]], lines: Sequence[int], source: str, separator: str
) -> pd.DataFrame:
    """Gives each column its type. `lines` holds each row's line in the file, for messages."""
    shown = {name: _decimal_marks(name, cells) for name, cells in columns.items()}
    in_table = set().union(*shown.values())
    typed = {}
    for name, cells in columns.items():
        marks = shown[name] or in_table
        if separator == "," and "." in in_table:
            marks = {"."}  # So "64,32" is a list of sizes here, not a number.
        elif not marks and (separator == ";" or not any("," in cell for cell in cells)):
            marks = {"," if any("," in cell for cell in cells) else "."}
        if _is_key(name):
            typed[name] = _texts(cells)
            continue
        try:
            typed[name] = _typed(cells, "".join(marks) or ".,")
        except _AmbiguousError as error:
            cell = error.args[0]
            raise InputError(
                f"{source}, line {lines[cells.index(cell)]}: `{cell.strip()}` in `{name}` could "
                "have a decimal mark or a thousands mark, and the rest of the file does not show "
                "which. Save the numbers with a decimal point and no thousands marks."
            ) from None
    return pd.DataFrame(typed)


class _AmbiguousError(Exception):
    """A cell such as 1,234, where either mark may be the decimal one."""


def _is_key(name: str) -> bool:
    """A trial's key is hexadecimal, so it can look like a number."""
    return fold(name) == "trial"


def _is_number(text: str) -> bool:
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def _decimal_marks(name: str, cells: Sequence[str]) -> set[str]:
    """The marks that this column's numbers can only be using as the decimal one."""
    texts = [cell.strip() for cell in cells[:_CELLS_THAT_VOTE]]
    readable = [
        [mark for mark in ".," if parse_number(text, mark) is not None]
        for text in texts
        if text.casefold() not in MISSING
    ]
    if _is_key(name) or sum(map(bool, readable)) <= len(readable) / 2:
        return set()
    return {marks[0] for marks in readable if len(marks) == 1}


def _value(cell: str, marks: str) -> Any:
    text = cell.strip()
    if text.casefold() in MISSING:
        return None
    if text.casefold() in TRUTHS:
        return TRUTHS[text.casefold()]
    numbers = {parse_number(text, mark) for mark in marks} - {None}
    if len(numbers) > 1:
        raise _AmbiguousError(cell)
    return numbers.pop() if numbers else unguard(cell)


def _typed(cells: Sequence[str], marks: str) -> "pd.Series[Any]":
    meaning = {cell: _value(cell, marks) for cell in dict.fromkeys(cells)}
    values = [meaning[cell] for cell in cells]
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not any(map(str.strip, meaning)):
        return pd.Series(values, dtype="float64")
    if sum(isinstance(value, str) for value in present) >= len(present) / 2:
        return _texts(cells)
    if kinds == {bool}:
        return pd.Series(values, dtype="boolean")
    if kinds == {int} and max(map(abs, present)) < 2**63:
        return pd.Series(values, dtype="Int64")
    if kinds <= {int, float} and all(abs(v) <= 2**53 for v in present if isinstance(v, int)):
        return pd.Series(values, dtype="float64")
    return pd.Series(values, dtype=object)


def _texts(cells: Sequence[str]) -> "pd.Series[Any]":
    return pd.Series([unguard(cell) or None for cell in cells], dtype="str")
