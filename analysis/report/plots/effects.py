"""Effects with their intervals: all on one scale, and one under every specification."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.arrays import Mask
from analysis.comparison.effects import TESTED
from analysis.comparison.regression import ALPHA, Effect
from analysis.estimators.effect_sizes import pooled_sd
from analysis.report.plots import style
from analysis.report.plots.style import FONT_SIZE, INK, RULE, arm_colour, wrapped
from analysis.report.tables import effect_cells, name_of, rows_of
from analysis.result import Analysis

_MOST_ROWS, _MOST_ROWS_WITH_PARTS = 80, 14
_PART = "#7b8794"
_WIDEST_MARGIN = 4
_FOREST_WIDTH, _WIDTH, _MARGIN, _CURVE, _ROW = 7.4, 8.6, 2.9, 1.9, 0.18  # inches
_SWITCHES = {"controls": "with controls", "median_split": "with the median split"}


class _ForestRow(NamedTuple):
    name: str
    colour: str
    effect: Effect


def forest_plot(result: Analysis) -> Figure | None:
    """In the outcome's own units, or as Cohen's d if several outcomes share the axis.

    None if there is no effect to draw, or too many to read.
    """
    outcomes = list(dict.fromkeys(name for name, _, _ in result.comparison.tested()))
    is_one = len(outcomes) == 1
    rows = list(_own_rows(result) if is_one else _standardised_rows(result))
    if not 0 < len(rows) <= _MOST_ROWS:
        return None
    names = [wrapped(row.name, 40) for row in rows]
    step = 0.32 if len(rows) <= 8 or any("\n" in name for name in names) else 0.24
    figure, axes = style.blank_figure(_FOREST_WIDTH, 0.65 + step * len(rows))
    axes.axvline(0, color=RULE, lw=1)
    unit = style.drawable_unit(max(abs(row.effect.estimate) + row.effect.se for row in rows))
    for place, (_, colour, effect) in enumerate(rows):
        axes.plot([effect.ci_low / unit, effect.ci_high / unit], [place] * 2, color=colour, lw=1.6)
        fill = colour if effect.p < ALPHA else "white"
        axes.plot(effect.estimate / unit, place, "o", color=colour, markerfacecolor=fill)
    reach = max(map(abs, axes.get_xlim()))
    if not is_one:  # An interval from very few runs may leave the frame, not squeeze the others.
        reach = min(reach, max(abs(row.effect.estimate) for row in rows) + _WIDEST_MARGIN)
    axes.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)
    axes.set_yticks(range(len(rows)), names, parse_math=False)
    baseline, *others = (wrapped(result.comparison.arm_name(arm), 30) for arm in result.arms)
    what = f"{others[0]} minus {baseline}" if len(others) == 1 else f"Difference from {baseline}"
    scale = wrapped(name_of(result, outcomes[0]), 40) if is_one else "standard deviations"
    axes.set_xlabel(f"{what}, in {scale} {style.unit_label(unit)}".strip(), parse_math=False)
    axes.grid(axis="y", color=RULE, alpha=0.2)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)

    margin = axes.secondary_yaxis("right")
    margin.set_yticks(range(len(rows)), [" ".join(effect_cells(row.effect)[:2]) for row in rows])
    margin.tick_params(right=False, labelsize=FONT_SIZE, labelcolor=INK)
    margin.spines["right"].set_visible(False)
    return figure


def _own_rows(result: Analysis) -> Iterator[_ForestRow]:
    """Each effect, and while there is room, the same at each value of `by`."""
    tested = list(result.comparison.tested())
    for name, arm, effect in tested:
        title = result.comparison.arm_name(arm) if result.arms[2:] else name_of(result, name)
        yield _ForestRow(title, arm_colour(result.arms.index(arm)), effect)
        if len(tested) + len(result.by) <= _MOST_ROWS_WITH_PARTS:
            for row in rows_of(result.by, name, arm).to_dict("records"):
                if not row["note"]:
                    part = Effect(**{key: row[key] for key in TESTED})
                    yield _ForestRow(f"at {row['by']} = {row['value']}", _PART, part)


def _standardised_rows(result: Analysis) -> Iterator[_ForestRow]:
    for name, arm, effect in result.comparison.tested():
        samples = result.samples[name]
        if (sd := pooled_sd(samples[arm], samples[result.arms[0]])) > 0:
            d = replace(effect, **{k: getattr(effect, k) / sd for k in TESTED if k != "p"})
            yield _ForestRow(name_of(result, name, arm), arm_colour(result.arms.index(arm)), d)


def specification_curve(analyses: pd.DataFrame, colour: str) -> Figure:
    """`analyses` holds one effect's rows of `Analysis.specifications`."""
    filters = analyses["keep"].unique()
    ordered = analyses.sort_values("estimate", kind="stable")
    choices: list[tuple[str, Mask]] = [
        (name, ordered[key].to_numpy()) for key, name in _SWITCHES.items() if ordered[key].any()
    ]
    if len(filters) > 1:
        choices += [(keep, (ordered["keep"] == keep).to_numpy()) for keep in filters]
    lower = _ROW * (len(choices) + 0.5)
    figure = Figure(figsize=(_WIDTH, _CURVE + lower + 0.25))
    axes = style.placed_axes(figure, _MARGIN, lower + 0.15, _WIDTH - _MARGIN - 0.1, _CURVE)
    below = style.placed_axes(figure, _MARGIN, 0.05, _WIDTH - _MARGIN - 0.1, lower)

    numbers = ordered[["estimate", "ci_low", "ci_high"]].to_numpy().T
    unit = style.drawable_unit(float(np.abs(numbers).max()))
    estimate, low, high = numbers / unit
    places = np.arange(len(ordered))
    axes.axhline(0, color=RULE, lw=1)
    axes.vlines(places, low, high, color=colour, lw=1.2)
    fill = np.where(ordered["p"] < ALPHA, colour, "#ffffff").tolist()
    axes.scatter(places, estimate, s=22, c=fill, edgecolors=colour, zorder=3)
    axes.set_ylabel(f"effect {style.unit_label(unit)}".strip())

    rows, columns = np.nonzero([made for _, made in choices])
    below.hlines(range(len(choices)), -0.5, len(places) - 0.5, color=RULE, lw=0.4, alpha=0.6)
    below.scatter(columns, rows, s=12, color=INK, linewidths=0, zorder=3)
    below.set_ylim(len(choices) - 0.4, -0.6)
    below.set_axis_off()
    for row, (name, _) in enumerate(choices):
        text = wrapped(name, 46).replace("\n", " ")
        text = text if len(text) < 50 else "…" + text[-48:]
        below.text(-0.7, row, text, style.SMALL_TEXT, ha="right", va="center")
    for each in (axes, below):
        each.set_xlim(-0.6, len(places) - 0.4)
        for written in places[ordered["as_written"].to_numpy()]:
            each.axvspan(written - 0.4, written + 0.4, color=RULE, alpha=0.3, lw=0)
    return figure
