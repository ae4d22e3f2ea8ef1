"""A table as LaTeX, which needs the booktabs package alone."""

import re
import unicodedata

from analysis.presenting.grid import Grid, Row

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
}
_MINUS = re.compile(r"(?<![\w.-])-(?=\d)")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)(\w+)")


def as_latex(grid: Grid, caption: str = "") -> str:
    """A `tabular` to `\\input` into a float of the author's own. The caption is a comment."""
    numbers = len(grid.header) - grid.text_columns
    lines = [
        *(f"% {line}" for line in caption.splitlines()),
        rf"\begin{{tabular}}{{{'l' * grid.text_columns}{'r' * numbers}}}",
        r"\toprule",
        *_group_lines(grid),
        _line([escape(heading) for heading in grid.header]),
        r"\midrule",
        *(_line(_cells(row, grid.text_columns)) for row in grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    r"""LaTeX that prints `text`.

    >>> print(escape("50%_a&b <λ> Cᴸ"))
    50\%\_a\&b \textless{}$\lambda$\textgreater{} C\textsuperscript{L}
    """
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, text)))


def _character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    if char == "ˢ":  # It stands in for the capital, which Unicode long lacked.
        return r"\textsuperscript{S}"
    if unicodedata.decomposition(char).startswith("<super>"):
        return rf"\textsuperscript{{{escape(unicodedata.normalize('NFKC', char))}}}"
    if greek := _GREEK.fullmatch(unicodedata.name(char, "")):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"  # Unicode's spelling
    return char if char.isprintable() else " "


def _cells(row: Row, text_columns: int) -> list[str]:
    words, numbers = row.cells[:text_columns], row.cells[text_columns:]
    cells = [escape(cell) for cell in (*words, *(_MINUS.sub("−", cell) for cell in numbers))]
    if row.clear:
        cells = [cell and rf"\textbf{{{cell}}}" for cell in cells]
    return [rf"\quad {cells[0]}", *cells[1:]] if row.nested else cells


def _group_lines(grid: Grid) -> list[str]:
    cells, rules, last = [], [], 0
    for group, span in grid.groups:
        first, last = last + 1, last + span
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
    return [_line(cells), " ".join(rules)] if cells else []


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
