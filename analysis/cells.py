"""Typed columns to the text of CSV cells, and back."""

from collections import Counter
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
    votes = {name: _votes(cells) for name, cells in columns.items() if not _is_key(name)}
    in_table = sum(votes.values(), Counter[str]())
    typed = {}
    for name, cells in columns.items():
        if _is_key(name):
            typed[name] = _texts(cells)
            continue
        marks = _decimal_marks(cells, votes[name], in_table, separator)
        try:
            typed[name] = _typed(cells, marks)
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


def _votes(cells: Sequence[str]) -> Counter[str]:
    """How many of a column's numbers can be read with only one of the two decimal marks."""
    texts = [cell.strip() for cell in cells[:_CELLS_THAT_VOTE]]
    readable = [
        [mark for mark in ".," if parse_number(text, mark) is not None]
        for text in texts
        if text.casefold() not in MISSING
    ]
    if sum(map(bool, readable)) <= len(readable) / 2:
        return Counter()
    return Counter(marks[0] for marks in readable if len(marks) == 1)


def _decimal_marks(
    cells: Sequence[str], in_column: Counter[str], in_table: Counter[str], separator: str
) -> str:
    """The marks that may be the decimal one: by the column, else the table, else the separator."""
    has_comma = any("," in cell for cell in cells)
    if separator == "," and (in_table["."] or not has_comma):
        return "."  # So "64,32" is a list of sizes here, not a number.
    if in_column:
        return "".join(in_column)
    if in_table:
        # A spreadsheet leaves the odd cell, such as 1.5e-05, as it found it.
        return "".join(mark for mark, count in in_table.items() if count > in_table.total() / 10)
    if not has_comma:
        return "."
    return "," if separator == ";" else ".,"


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
