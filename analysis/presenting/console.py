"""Text and grids as Rich draws them, within the width and the encoding of the stream."""

from io import StringIO

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analysis.presenting.grid import Grid

_NARROWEST_TEXT = 12


def as_text(shown: RenderableType) -> str:
    """For the built-in `print`, in the terminal's width."""
    text = StringIO()
    Console(file=text, color_system=None, force_jupyter=False).print(shown)
    return text.getvalue().rstrip()


def fits(grid: Grid, options: ConsoleOptions) -> bool:
    return _width(_widths(grid, options)) <= options.max_width


def cut_to_fit(grid: Grid, options: ConsoleOptions) -> Grid:
    """As many of the first columns as the width allows."""
    widths = _widths(grid, options)
    count = sum(_width(widths[: at + 1]) <= options.max_width for at in range(len(widths)))
    return grid.columns(*range(max(count, 2)))


def plain_text(text: str, options: ConsoleOptions, style: str = "") -> Text:
    """Users' text with no markup, no escape codes and nothing that the stream cannot encode."""
    if options.ascii_only:
        text = text.replace("±", "+/-")
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    return Text(text.encode(options.encoding, "backslashreplace").decode(options.encoding), style)


def _widths(grid: Grid, options: ConsoleOptions) -> list[int]:
    columns = zip(grid.header, *(row.cells for row in grid.rows), strict=True)
    return [max(plain_text(cell, options).cell_len for cell in column) for column in columns]


def _width(widths: list[int]) -> int:
    return sum(widths) + 2 * (len(widths) - 1)


def text_table(grid: Grid, options: ConsoleOptions) -> Table:
    widths = _widths(grid, options)
    # Words wrap before numbers do. Where even that is not enough, numbers wrap but are never cut.
    words = grid.text_columns
    roomy = _width([_NARROWEST_TEXT] * words + widths[words:]) <= options.max_width
    table = Table(
        box=None if options.ascii_only else box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 2 if options.ascii_only else 1, 0, 0),
    )
    for place, heading in enumerate(grid.header):
        table.add_column(
            plain_text(heading, options),
            justify="left" if place < words else "right",
            overflow="fold",
            no_wrap=roomy and place >= words,
        )
    for row in grid.rows:
        first, *rest = (plain_text(cell, options) for cell in row.cells)
        indent = 2 if row.nested else 0
        table.add_row(Padding(first, (0, 0, 0, indent)), *rest, style="bold" if row.clear else "")
    return table
