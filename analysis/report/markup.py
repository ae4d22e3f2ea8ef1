"""A table as LaTeX, which needs the booktabs package alone, and as GitHub's Markdown."""

import re
import unicodedata
from collections.abc import Iterable

from analysis.report.grid import Grid, Row

_COMMANDS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After the `\\` that ends a row, these two would be read as its options.
    **{char: f"{{{char}}}" for char in "[*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "∞": r"$\infty$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$\dagger$",
}
_MINUS = re.compile(r"(?<![\w.-])-(?=\d)")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)(\w+)")
# An underscore between letters or digits is never emphasis.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def as_latex(grid: Grid, caption: str = "") -> str:
    """A `tabular` to `\\input` into a float of the author's own. The caption is a comment."""
    numbers = len(grid.header) - grid.text_columns
    lines = [
        *(f"% {line}" for line in caption.splitlines()),
        rf"\begin{{tabular}}{{{'l' * grid.text_columns}{'r' * numbers}}}",
        r"\toprule",
        *_latex_group_lines(grid),
        _latex_line([escape_latex(heading) for heading in grid.header]),
        r"\midrule",
        *(_latex_line(_latex_cells(row, grid.text_columns)) for row in grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def as_float(grid: Grid, caption: str, comment: str) -> str:
    """A whole `table`, whose caption is printed."""
    start = [r"\begin{table}", r"\centering", rf"\caption{{{escape_latex(caption)}}}"]
    return "\n".join([*start, as_latex(grid, comment) + r"\end{table}", ""])


def escape_latex(text: str) -> str:
    r"""LaTeX that prints `text`.

    >>> print(escape_latex("50%_a&b <λ> Cᴸ"))
    50\%\_a\&b \textless{}$\lambda$\textgreater{} C\textsuperscript{L}
    """
    return _LIGATURE.sub(r"\1{}", "".join(map(_latex_character, text)))


def _latex_character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    if char == "ˢ":  # It stands in for the capital, which Unicode long lacked.
        return r"\textsuperscript{S}"
    if unicodedata.decomposition(char).startswith("<super>"):
        return rf"\textsuperscript{{{escape_latex(unicodedata.normalize('NFKC', char))}}}"
    if greek := _GREEK.fullmatch(unicodedata.name(char, "")):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"  # Unicode's spelling
    return char if char.isprintable() else " "


def _latex_cells(row: Row, text_columns: int) -> list[str]:
    words, numbers = row.cells[:text_columns], row.cells[text_columns:]
    cells = [escape_latex(cell) for cell in (*words, *(_MINUS.sub("−", cell) for cell in numbers))]
    cells = [rf"\textbf{{{cell}}}" if at in row.bold else cell for at, cell in enumerate(cells)]
    return [rf"\quad {cells[0]}", *cells[1:]] if row.nested else cells


def _latex_group_lines(grid: Grid) -> list[str]:
    cells, rules, last = [], [], 0
    for group, span in grid.groups:
        first, last = last + 1, last + span
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape_latex(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
    return [_latex_line(cells), " ".join(rules)] if cells else []


def _latex_line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def as_markdown(grid: Grid, caption: str = "") -> str:
    """Markdown has one header row, so each heading takes its group's name."""
    groups = [group for group, span in grid.groups for _ in range(span)] or [""] * len(grid.header)
    header = [": ".join(filter(None, names)) for names in zip(groups, grid.header, strict=True)]
    numbers = len(header) - grid.text_columns
    lines = [
        _markdown_line(map(_markdown_escape, header)),
        _markdown_line([":--"] * grid.text_columns + ["--:"] * numbers),
        *(_markdown_line(_markdown_cells(row)) for row in grid.rows),
        *(["", _markdown_escape(caption)] if caption else []),
    ]
    return "\n".join(lines) + "\n"


def _markdown_cells(row: Row) -> list[str]:
    cells = [
        f"**{_markdown_escape(cell)}**" if at in row.bold else _markdown_escape(cell)
        for at, cell in enumerate(row.cells)
    ]
    return [f"&emsp;{cells[0]}", *cells[1:]] if row.nested else cells


def _markdown_escape(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _markdown_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
