"""A table as GitHub's Markdown."""

import re
from collections.abc import Iterable

from analysis.presenting.grid import Grid, Row

# An underscore between letters or digits is never emphasis.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(grid: Grid, caption: str = "") -> str:
    """Markdown has one header row, so each heading takes its group's name."""
    groups = [group for group, span in grid.groups for _ in range(span)] or [""] * len(grid.header)
    header = [": ".join(filter(None, names)) for names in zip(groups, grid.header, strict=True)]
    numbers = len(header) - grid.text_columns
    lines = [
        _line(map(_escape, header)),
        _line([":--"] * grid.text_columns + ["--:"] * numbers),
        *(_line(_cells(row)) for row in grid.rows),
        *(["", _escape(caption)] if caption else []),
    ]
    return "\n".join(lines) + "\n"


def _cells(row: Row) -> list[str]:
    cells = [f"**{_escape(cell)}**" if row.clear and cell else _escape(cell) for cell in row.cells]
    return [f"&emsp;{cells[0]}", *cells[1:]] if row.nested else cells


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
