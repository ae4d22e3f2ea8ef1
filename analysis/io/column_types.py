"""Columns of text to columns of numbers, truth values or words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.errors import InputError
from analysis.io.cells import (
    MISSING,
    NEVER_WORDS,
    NULLS,
    TRUTHS,
    fold,
    parse_number,
    shows_decimal_comma,
    unguard,
)
from analysis.io.dialects import dialect_of

Cells: TypeAlias = pa.ChunkedArray

_CELLS_THAT_VOTE = 2000
_MOST_LISTS = 10
# The spellings that Arrow converts, a whole column at a time. Up to 15 digits, a float is exact.
_PLAIN = {
    mark: rf"^-?([0-9]{{1,15}}([{mark}][0-9]+)?([eE][-+]?[0-9]{{1,3}})?|inf)$" for mark in ".,"
}
_EITHER_MARK = r"^-?([0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3}|inf)([eE].*)?$"


def typed_table(
    columns: Mapping[str, Cells], lines: Sequence[int], source: str, separator: str
) -> pd.DataFrame:
    """Gives each column its type. `lines` holds each row's line in the file, for messages."""
    dialect = dialect_of(columns)
    if dialect.tool == "MLflow":
        columns = {name: _from_mlflow(cells) for name, cells in columns.items()}
    # A run's key is often hexadecimal, so it can look like a number.
    keys = {"trial", *dialect.keys} - {"number"}
    trimmed = {
        name: pc.utf8_trim_whitespace(cells)
        for name, cells in columns.items()
        if fold(name) not in keys
    }
    votes = {name: _votes(cells) for name, cells in trimmed.items()}
    in_table = sum(votes.values(), Counter[str]())
    commas = [cells for name, cells in trimmed.items() if votes[name][","]]
    if separator == "," and _have_decimal_commas(commas, in_table):
        separator = ";"  # Google Sheets has commas between cells in every locale.
    values, gaps = {}, set()
    for name, cells in trimmed.items():
        marks = _decimal_marks(cells, votes[name], in_table, separator)
        try:
            column = _plain_numbers(cells, marks)
            column = _any_values(columns[name].to_pylist(), marks) if column is None else column
        except _AmbiguousError as error:
            raise InputError(
                f"{source}, line {lines[cells.to_pylist().index(error.args[0])]}: "
                f"`{error.args[0]}` in `{name}` could have a decimal mark or a thousands mark, "
                "and the rest of the file does not show which. Save the numbers with a decimal "
                "point and no thousands marks."
            ) from None
        if column is not None:
            values[name] = column
            gaps |= set(pc.unique(cells.filter(column.isna().to_numpy())).to_pylist())
    return pd.DataFrame(
        {
            name: values[name] if name in values else _words(cells, gaps, name not in trimmed)
            for name, cells in columns.items()
        }
    )


class _AmbiguousError(Exception):
    """A cell such as 1,234, where either mark may be the decimal one."""


def _from_mlflow(cells: Cells) -> Cells:
    """Its download guards negative numbers as it would a formula, and its None is a setting."""
    cells = pc.replace_substring_regex(cells, r"^'(-[0-9I])", r"\1")
    return pc.if_else(pc.equal(cells, "None"), "'None", cells)


def _votes(cells: Cells) -> Counter[str]:
    """How many of a column's numbers can be read with only one of the two decimal marks."""
    rest, numbers, votes = cells[:_CELLS_THAT_VOTE], 0, Counter[str]()
    for mark, pattern in _PLAIN.items():
        is_plain = pc.match_substring_regex(rest, pattern)
        plain, rest = rest.filter(is_plain), rest.filter(pc.invert(is_plain))
        numbers += len(plain)
        votes[mark] = len(plain) - len(plain.filter(pc.match_substring_regex(plain, _EITHER_MARK)))
    words = 0
    for text, count in Counter(rest.to_pylist()).items():
        marks = [mark for mark in ".," if parse_number(text, mark) is not None]
        numbers += count * bool(marks)
        words += count * (not marks and text.casefold() not in MISSING)
        if len(marks) == 1:
            votes[marks[0]] += count
    return +votes if numbers > words else Counter()


def _have_decimal_commas(columns: Sequence[Cells], in_table: Counter[str]) -> bool:
    """Numbers with a comma might be a few lists, as of devices: "0,1" and "2,3"."""
    texts = {text for cells in columns for text in cells[:_CELLS_THAT_VOTE].to_pylist()}
    return sum(map(shows_decimal_comma, texts)) > 1 or (
        len(texts) > _MOST_LISTS and not in_table["."]
    )


def _decimal_marks(
    cells: Cells, in_column: Counter[str], in_table: Counter[str], separator: str
) -> str:
    """The marks that may be the decimal one: by the column, else the table, else the separator."""
    with_comma = cells.filter(pc.match_substring(cells, ","))
    if separator == "," and (in_table["."] or not len(with_comma)):
        shown = any(map(shows_decimal_comma, with_comma[:_CELLS_THAT_VOTE].to_pylist()))
        if not shown:
            return "."  # So "64,32" is a list of sizes here, not a number.
    if in_column:
        return "".join(in_column)
    if in_table:
        # A spreadsheet leaves the odd cell, such as 1.5e-05, as it found it.
        return "".join(mark for mark, count in in_table.items() if count > in_table.total() / 10)
    if not len(with_comma):
        return "."
    return "," if separator == ";" else ".,"


def _plain_numbers(cells: Cells, marks: str) -> "pd.Series[Any] | None":
    """What `_any_values` would give, many times sooner, if the column has no unusual cell."""
    if marks not in _PLAIN:
        return None
    is_plain = pc.match_substring_regex(cells, _PLAIN[marks])
    others = pc.unique(cells.filter(pc.invert(is_plain))).to_pylist()
    if not pc.any(is_plain).as_py() or any(text.casefold() not in MISSING for text in others):
        return None
    numbers = pc.replace_substring(pc.if_else(is_plain, cells, None), marks, ".")
    if pc.any(pc.match_substring_regex(numbers, "[.eEi]")).as_py():
        return pd.Series(numbers.cast(pa.float64()).to_numpy())
    return pd.Series(numbers.cast(pa.int64()).to_numpy(), dtype="Int64")


def _any_values(cells: Sequence[str], marks: str) -> "pd.Series[Any] | None":
    """None for a column that is mostly words."""
    meaning = {cell: _value(cell, marks) for cell in dict.fromkeys(cells)}
    values = [meaning[cell] for cell in cells]
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not any(map(str.strip, meaning)):
        return pd.Series(values, dtype="float64")
    if sum(isinstance(value, str) for value in present) >= len(present) / 2:
        return None
    if kinds == {bool}:
        return pd.Series(values, dtype="boolean")
    if kinds == {int} and max(map(abs, present)) < 2**63:
        return pd.Series(values, dtype="Int64")
    if kinds <= {int, float} and all(abs(v) <= 2**53 for v in present if isinstance(v, int)):
        return pd.Series(values, dtype="float64")
    return pd.Series(values, dtype=object)


def _value(cell: str, marks: str) -> Any:
    text = cell.strip()
    if text.casefold() in MISSING:
        return None
    if text.casefold() in TRUTHS:
        return TRUTHS[text.casefold()]
    numbers = {parse_number(text, mark) for mark in marks} - {None}
    if len(numbers) > 1:
        raise _AmbiguousError(text)
    return numbers.pop() if numbers else unguard(cell)


def _words(cells: Cells, gaps: set[str], is_key: bool) -> "pd.Series[Any]":
    """`gaps` is how the file spells a missing number. A word such as NA may yet be an arm."""
    texts = cells.to_pylist()
    counts = Counter(texts)
    rare = max(counts.values(), default=0) / 2
    meaning = {text: unguard(text) or None for text in counts}
    for text, count in () if is_key else counts.items():
        word = text.strip().casefold()
        if word in NEVER_WORDS or (text.strip() in gaps and word not in NULLS and count < rare):
            meaning[text] = None
    return pd.Series([meaning[text] for text in texts], dtype="str")
