"""The parts of the page that show single runs: their results, their curves, and those dropped."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.comparison import Comparison
from analysis.comparison.cells import Group, cell_columns, groups_by
from analysis.report import tables
from analysis.report.attachments import Attachments, Image
from analysis.report.blocks import Block, Caption, Fold, Panels, Part
from analysis.report.grid import as_grid
from analysis.report.names import run_names
from analysis.report.plots.curves import (
    MOST_RUNS_DRAWN,
    Curve,
    curves_by_arm,
    curves_side_by_side,
    learning_curves,
)
from analysis.report.plots.dots import runs_by_arm
from analysis.report.plots.style import COLOURS
from analysis.result import Analysis
from analysis.runs.columns import find_column, find_columns

_MOST_ARMS = 20
_MOST_OUTCOMES = 30
_MOST_CURVES = 12
_MOST_DATA_SETS = 12
_MOST_DROPS = 200
_TOO_MANY_ARMS = Caption("Too many values are compared to draw them all.")


def dots(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if not (outcomes := tables.measured(result)):
        return
    is_compared = result.spec.compare is not None
    blocks: list[Block] = [_TOO_MANY_ARMS]
    if len(result.arms) <= _MOST_ARMS:
        images = [_dots(result, name, attached) for name in outcomes[:_MOST_OUTCOMES]]
        caption = f"A dot is a run and a bar is the mean{', before any control' * is_compared}."
        blocks = [Panels(images), Caption(caption + _first(len(images), len(outcomes), "outcomes"))]
    yield Part("runs", "Spread of the runs", "A dot for each run, for each outcome", blocks)


def first_plot(result: Analysis, attached: Attachments) -> list[Block]:
    outcomes = tables.measured(result)[:1] if len(result.arms) <= _MOST_ARMS else []
    return [_dots(result, name, attached) for name in outcomes]


def _dots(result: Analysis, name: str, attached: Attachments) -> Image:
    figure = partial(runs_by_arm, tables.name_of(result, name), result.samples[name])
    return attached.figure(f"Runs: {name}", figure)


def curves(result: Analysis, points: pd.DataFrame | None, attached: Attachments) -> Iterator[Part]:
    if points is None:
        return
    named: defaultdict[str, dict[str, Curve]] = defaultdict(dict)
    for group in _data_sets(result.comparison):
        for curve in curves_by_arm(result, points, group.runs):
            named[curve.name][group.name] = curve
    if not named:
        return
    blocks: list[Block] = [_TOO_MANY_ARMS]
    if len(result.arms) <= len(COLOURS):
        drawn = list(named.items())[:_MOST_CURVES]
        is_split = "" not in drawn[0][1]
        images = [
            attached.figure(
                f"Curve: {name}",
                partial(curves_side_by_side, panels)
                if is_split
                else partial(learning_curves, *panels[""]),
            )
            for name, panels in drawn
        ]
        each = f" for each {result.spec.compare}" * bool(result.spec.compare)
        caption = (
            f"The median and quartiles of the kept runs{each}, for as long as at least half of "
            f"them are still training. Thin lines are single runs, up to {MOST_RUNS_DRAWN}{each}."
        )
        blocks = [*images] if is_split else [Panels(images)]
        blocks.append(Caption(caption + _first(len(drawn), len(named), "curves")))
    yield Part("curves", "Learning curves", "How training went", blocks)


def _data_sets(comparison: Comparison) -> list[Group]:
    """By `by`, but not by a drawn parameter, whose values are all tried on the same task."""
    runs, grid = comparison.runs, find_columns(comparison.runs, comparison.design.grid)
    names = [name for name in comparison.spec.by if not grid or find_column(runs, name) in grid]
    groups = groups_by(comparison, cell_columns(comparison) if comparison.is_confirmed else names)
    return groups if len(groups) <= _MOST_DATA_SETS else groups_by(comparison, [])


def dropped(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if count := len(result.excluded):
        cut = f"The first {_MOST_DROPS} of the {count} rows of excluded.csv"
        first = result.excluded.head(_MOST_DROPS)
        names = pd.Index(run_names(result.comparison)[first["row"] - 1], name="run")
        shown = first[[*["level"] * bool(result.spec.compare), "outcome", "reason", "value"]]
        each = as_grid(shown.rename(columns={"level": result.spec.compare}).set_axis(names))
        blocks: list[Block] = [
            attached.table("Runs by fate", tables.selection(result)),
            Caption(
                "Each run counts once. A filtered run is outside `keep`. A missing one lacks a "
                "value, and still enters the outcomes that it has."
            ),
            *(
                [attached.table("Dropped runs", why)]
                if (why := tables.dropped(result)).rows
                else []
            ),
            Fold(cut if count > _MOST_DROPS else "Each dropped run", [each]),
        ]
        yield Part("dropped", "Dropped runs", "Which were left out, and why", blocks)


def _first(shown: int, total: int, things: str) -> str:
    return f" These are the first {shown} of {total} {things}." if shown < total else ""
