"""The results for a terminal or a pipe."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from analysis.presenting import display, leaders, methods, prose
from analysis.presenting.console import as_text, cut_to_fit, fits, plain_text, text_table
from analysis.presenting.grid import Grid
from analysis.presenting.trust import checks
from analysis.result import Analysis
from analysis.wording import MOST_NAMED

_MOST_ROWS = 24
_BEST_SHOWN = 5


def summary(result: Analysis) -> RenderableType:
    """The effects or the best runs, any doubts, and the dropped runs, for `print` or Rich."""
    return _Summary(result)


@dataclass(frozen=True)
class _Summary:
    """Chooses its layout when it is printed, since only then is the width known."""

    result: Analysis

    def __str__(self) -> str:
        return as_text(self)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        result = self.result
        yield plain_text(f"{prose.question(result)} {prose.tally(result)}".strip(), options, "bold")
        for note in result.notes:
            yield plain_text(note, options, "yellow")
        if display.measured(result):
            for grid in _layout(result, options):
                yield Text()
                yield text_table(grid, options)
            yield plain_text(methods.legend(result), options, "dim")
        if verdict := prose.verdict(result):
            yield plain_text(verdict, options)
        for sentence in [*prose.shared_refusals(result), *_doubts(result), *result.warnings]:
            yield plain_text(sentence, options, "yellow")
        for by in result.spec.by:
            each = display.subgroups(result, by, labelled=False)
            for grid in (display.interactions(result, by, labelled=False), each):
                if 0 < len(grid.rows) <= _MOST_ROWS:
                    yield Text()
                    yield text_table(grid, options)
        if leaders.is_wanted(result):
            yield Text()
            yield plain_text(leaders.heading(result), options, "bold")
            yield text_table(cut_to_fit(leaders.best_runs(result, _BEST_SHOWN), options), options)
            if sentence := leaders.most_important(result):
                yield plain_text(sentence, options)
        if len(result.excluded):
            yield Text()
            yield text_table(display.dropped(result, labelled=False), options)


def _doubts(result: Analysis) -> list[str]:
    found = [
        f"{display.name_of(result, outcome, arm, labelled=False)}: {' '.join(doubts)}"
        for outcome, arm, effect in display.tested(result)
        if (doubts := [c.sentence for c in checks(result, outcome, arm, effect) if c.is_doubt])
    ]
    if len(found) > MOST_NAMED:
        found[MOST_NAMED - 1 :] = [f"The report has doubts on {len(found) - MOST_NAMED + 1} more."]
    return found


def _layout(result: Analysis, options: ConsoleOptions) -> list[Grid]:
    """A line for each outcome if that fits, in one table or else in two: means, then effects."""
    layouts = []
    if len(result.arms) <= 2:
        whole = display.side_by_side(result, labelled=False)
        layouts.append([whole])
        if len(result.arms) == 2:
            layouts.append([whole.columns(0, 1, 2), whole.columns(0, 3, 4, 5, 6)])
    for grids in layouts:
        if all(fits(grid, options) for grid in grids):
            return grids
    return [display.stacked(result, labelled=False)]
