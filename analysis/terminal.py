"""The results for a terminal or a pipe."""

from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analysis import display, prose
from analysis.result import Analysis

_NARROWEST_TEXT = 12


def summary(result: Analysis) -> RenderableType:
    """The table of effects and the counts of dropped runs, for a Rich console to print."""
    return _Summary(result)


@dataclass(frozen=True)
class _Summary:
    """Chooses its layout when it is printed, since only then is the width known."""

    result: Analysis

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        result = self.result
        yield plain_text(f"{prose.question(result)} {prose.tally(result)}".strip(), options, "bold")
        for note in result.notes:
            yield plain_text(note, options, "yellow")
        if any(len(values) for arms in result.samples.values() for values in arms.values()):
            for grid in _layout(result, options):
                yield Text()
                yield text_table(grid, options)
            yield plain_text(prose.legend(result), options, "dim")
        for sentence in prose.shared_refusals(result):
            yield plain_text(sentence, options, "yellow")
        if len(result.excluded):
            yield Text()
            yield text_table(display.dropped(result), options)


def _layout(result: Analysis, options: ConsoleOptions) -> list[display.Grid]:
    """A line for each outcome if that fits, in one table or else in two: means, then effects."""
    layouts = []
    if len(result.arms) <= 2:
        whole = display.side_by_side(result)
        layouts.append([whole])
        if len(result.arms) == 2:
            layouts.append([whole.columns(0, 1, 2), whole.columns(0, 3, 4, 5, 6)])
    for grids in layouts:
        if all(_width(_widths(grid, options)) <= options.max_width for grid in grids):
            return grids
    return [display.stacked(result)]


def plain_text(text: str, options: ConsoleOptions, style: str = "") -> Text:
    """Users' text with no markup, no escape codes and nothing that the stream cannot encode."""
    if options.ascii_only:
        text = text.replace("±", "+/-")
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    return Text(text.encode(options.encoding, "backslashreplace").decode(options.encoding), style)


def _widths(grid: display.Grid, options: ConsoleOptions) -> list[int]:
    columns = zip(grid.header, *(row.cells for row in grid.rows), strict=True)
    return [max(plain_text(cell, options).cell_len for cell in column) for column in columns]


def _width(widths: list[int]) -> int:
    return sum(widths) + 2 * (len(widths) - 1)


def text_table(grid: display.Grid, options: ConsoleOptions) -> Table:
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
