"""The results for a terminal or a pipe, within the width and the encoding of the stream."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO

import pandas as pd
from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analysis.report import best_runs, findings, methods, settings, tables, task_text, tuning_text
from analysis.report.findings import checks
from analysis.report.grid import Grid
from analysis.report.main_table import main_tables
from analysis.result import Analysis
from analysis.wording import MOST_NAMED, Minor, counted

_MOST_ROWS = 24
_BEST_SHOWN = 5
_MOST_WIN_RATES = _MOST_WARNINGS = 3
_NARROWEST_TEXT = 12


def summary(
    result: Analysis, curves: pd.DataFrame | None = None, *, verbose: bool = True
) -> RenderableType:
    """The effects or the best runs, any doubts, and the dropped runs, for `print` or Rich.

    `curves` are as for `write_report`, and show whether an arm was still improving.
    Unless `verbose`, it has one table, the answer, and the main warnings.
    """
    return _Summary(result, findings.warnings(result, curves), verbose)


@dataclass(frozen=True)
class _Summary:
    """Chooses its layout when it is printed, since only then is the width known."""

    result: Analysis
    warnings: list[str]
    verbose: bool

    def __str__(self) -> str:
        return as_text(self)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        result = self.result
        yield plain_text(findings.headline(result), options, "bold")
        if scope := findings.scope(result):
            yield plain_text(scope, options)
        for note in result.notes:
            if self.verbose or not isinstance(note, Minor):
                yield plain_text(note, options, "yellow")
        yield from self._in_full(options) if self.verbose else self._in_short(options)

    def _in_short(self, options: ConsoleOptions) -> RenderResult:
        result = self.result
        if table := list(_one_table(result, options)):
            yield from (Text(), *table, Text())
        for sentence in findings.in_short(result):
            yield plain_text(sentence, options, "bold")
        serious = [warning for warning in self.warnings if not isinstance(warning, Minor)]
        serious = [*findings.shared_refusals(result), *serious, *_doubts(result)]
        for warning in serious[:_MOST_WARNINGS]:
            yield plain_text(f"Warning: {warning}", options, "yellow")
        if more := len(serious[_MOST_WARNINGS:]):
            yield plain_text(
                f"--verbose and the report have {counted(more, 'more warning')}.", options
            )

    def _in_full(self, options: ConsoleOptions) -> RenderResult:
        result = self.result
        if tables.measured(result):
            for grid in _layout(result, options):
                yield Text()
                yield text_table(grid, options)
            yield plain_text(methods.legend(result), options, "dim")
        if scaled := task_text.scaled_outcomes(result):
            yield from (Text(), text_table(task_text.aggregate_grid(result, scaled), options))
        for name in result.unpooled:
            yield plain_text(" ".join(task_text.sentences(result, name)), options)
        for sentence in filter(None, [findings.verdict(result), *_win_rates(result)]):
            yield plain_text(sentence, options)
        for sentence in [*findings.shared_refusals(result), *_doubts(result), *self.warnings]:
            yield plain_text(sentence, options, "yellow")
        for by in result.spec.by:
            for grid in _by(result, by, options):
                if 0 < len(grid.rows) <= _MOST_ROWS:
                    yield Text()
                    yield text_table(grid, options)
        yield from _best(result, options)
        yield from _tuning(result, options)
        if (dropped := tables.dropped(result, labelled=False)).rows:
            yield Text()
            yield text_table(dropped, options)


def _one_table(result: Analysis, options: ConsoleOptions) -> Iterator[RenderableType]:
    """The effects, without the arms' means if those do not fit. Without arms, the best runs."""
    is_untested = len(result.arms) < 2 or result.comparison.favouring
    if is_untested and (best := list(_best(result, options))):
        yield from best[1:]
    elif scaled := task_text.scaled_outcomes(result):
        yield _first_rows(task_text.aggregate_grid(result, scaled[:1]), options)
    elif result.unpooled and (main := next(main_tables(result), None)):
        yield _first_rows(_cut_to_fit(main[1], options), options)
    elif tables.measured(result):
        yield _first_rows(_layout(result, options)[-1], options)


def _first_rows(grid: Grid, options: ConsoleOptions) -> Table:
    table = text_table(replace(grid, rows=grid.rows[:_MOST_ROWS]), options)
    if len(grid.rows) > _MOST_ROWS:
        table.caption = f"The report has {counted(len(grid.rows) - _MOST_ROWS, 'more row')}."
    return table


def _by(result: Analysis, by: str, options: ConsoleOptions) -> list[Grid]:
    """The means and the effects, in two tables if one is too wide, and then the interactions."""
    if not (interactions := tables.interactions(result, by, labelled=False)).rows:
        return []
    whole, first = tables.subgroups(result, by, labelled=False), len(result.arms) + 1
    parts = [whole.columns(*range(first)), whole.columns(0, *range(first, len(whole.header)))]
    return [*([whole] if _fits(whole, options) else parts), interactions]


def _best(result: Analysis, options: ConsoleOptions) -> Iterator[RenderableType]:
    """The chosen settings, or else the best runs."""
    heading, grid = "The chosen settings, on fresh seeds.", settings.table(result, labelled=False)
    if not grid.rows and best_runs.is_wanted(result):
        heading, grid = best_runs.heading(result), best_runs.table(result, _BEST_SHOWN, 1)
    if grid.rows:
        yield Text()
        yield plain_text(heading, options, "bold")
        yield _first_rows(_cut_to_fit(grid, options), options)
        if sentence := best_runs.most_important(result):
            yield plain_text(sentence, options)


def _tuning(result: Analysis, options: ConsoleOptions) -> Iterator[RenderableType]:
    if result.search and (sentences := tuning_text.sentences(result.search)):
        yield Text()
        if len(sentences) > MOST_NAMED:
            sentences[MOST_NAMED - 1 :] = ["The report has the other tuning curves."]
        yield from (plain_text(sentence, options) for sentence in sentences)
        yield plain_text(tuning_text.legend(result.search), options, "dim")


def _win_rates(result: Analysis) -> list[str]:
    tested = list(result.comparison.tested())
    return [
        f"{outcome}: {rate}"
        for outcome, arm, _ in tested * (len(tested) <= _MOST_WIN_RATES)
        if (rate := findings.win_rate(result, outcome, arm))
    ]


def _doubts(result: Analysis) -> list[str]:
    found = [
        f"{tables.name_of(result, outcome, arm, labelled=False)}: {' '.join(doubts)}"
        for outcome, arm, effect in result.comparison.tested()
        if (doubts := [c.sentence for c in checks(result, outcome, arm, effect) if c.is_doubt])
    ]
    if len(found) > MOST_NAMED:
        found[MOST_NAMED - 1 :] = [f"The report has doubts on {len(found) - MOST_NAMED + 1} more."]
    return found


def _layout(result: Analysis, options: ConsoleOptions) -> list[Grid]:
    """A line for each outcome if that fits, in one table or else in two: means, then effects."""
    layouts = []
    if len(result.arms) <= 2:
        whole = tables.side_by_side(result, labelled=False)
        layouts.append([whole])
        if len(result.arms) == 2:
            layouts.append([whole.columns(0, 1, 2), whole.columns(0, *range(3, len(whole.header)))])
    for grids in layouts:
        if all(_fits(grid, options) for grid in grids):
            return grids
    return [tables.stacked(result, labelled=False)]


def as_text(shown: RenderableType) -> str:
    """For the built-in `print`, in the terminal's width."""
    text = StringIO()
    Console(file=text, color_system=None, force_jupyter=False).print(shown)
    return text.getvalue().rstrip()


def _fits(grid: Grid, options: ConsoleOptions) -> bool:
    return _width(_widths(grid, options)) <= options.max_width


def _cut_to_fit(grid: Grid, options: ConsoleOptions) -> Grid:
    """As many of the first columns as the width allows."""
    widths = _widths(grid, options)
    count = sum(_width(widths[: at + 1]) <= options.max_width for at in range(len(widths)))
    return replace(grid.columns(*range(max(count, 2))), text_columns=min(grid.text_columns, count))


def plain_text(text: str, options: ConsoleOptions, style: str = "") -> Text:
    """Users' text with no markup, no escape codes and nothing that the stream cannot encode."""
    if options.ascii_only:
        text = text.replace("±", "+/-")
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    return Text(text.encode(options.encoding, "backslashreplace").decode(options.encoding), style)


def _widths(grid: Grid, options: ConsoleOptions) -> list[int]:
    rows = (("  " * row.nested + row.cells[0], *row.cells[1:]) for row in grid.rows)
    columns = zip(grid.header, *rows, strict=True)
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
        table.add_row(Padding(first, (0, 0, 0, indent)), *rest)
    return table
