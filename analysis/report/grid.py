"""A table of text, which the terminal, the page, LaTeX and Markdown each draw."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from analysis.io.values import label

_STARTS_AS_NUMBER = re.compile(r"[-−+<\[(]*\d|$")


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    nested: bool = False  # it belongs to the row above
    bold: tuple[int, ...] = ()  # the cells that are best in their column, or not clearly worse


@dataclass(frozen=True)
class Grid:
    """The first `text_columns` columns hold words, and the rest numbers."""

    header: tuple[str, ...]
    rows: list[Row]
    text_columns: int = 1
    groups: tuple[tuple[str, int], ...] = ()  # headings above the header, each with its span
    latex: str = ""  # as in its file, if it has one

    def columns(self, *places: int) -> "Grid":
        rows = [replace(row, cells=tuple(row.cells[at] for at in places)) for row in self.rows]
        return Grid(tuple(self.header[at] for at in places), rows)

    def without_blanks(self) -> "Grid":
        places = range(len(self.header))
        return self.columns(*(at for at in places if any(row.cells[at] for row in self.rows)))


def as_grid(table: pd.DataFrame) -> Grid:
    """The index shows when it holds more than row numbers, as after a `groupby`."""
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        names = [name or "" for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    rows = [Row(tuple(map(_cell, row))) for row in table.to_numpy(dtype=object)]
    words = [
        place
        for place, kind in enumerate(table.dtypes)
        if not pd.api.types.is_numeric_dtype(kind)
        and not all(_STARTS_AS_NUMBER.match(row.cells[place]) for row in rows)
    ]
    headings = [_group_and_heading(name) for name in table.columns]
    groups = itertools.groupby(group for group, _ in headings)
    spans = tuple((group, len(list(members))) for group, members in groups)
    return Grid(
        tuple(heading for _, heading in headings),
        rows,
        text_columns=max(words, default=-1) + 1,
        groups=spans if any(group for group, _ in spans) else (),
    )


def _group_and_heading(name: Any) -> tuple[str, str]:
    parts = [str(part) for part in (name if isinstance(name, tuple) else [name]) if part != ""]
    return " ".join(parts[:-1]), "".join(parts[-1:])


def _cell(value: Any) -> str:
    return label(float(f"{value:.4g}") if isinstance(value, float) and abs(value) < 1e4 else value)
