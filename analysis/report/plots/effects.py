"""Effects with their intervals: all on one scale, and one under every specification."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.arrays import Mask
from analysis.comparison.regression import ALPHA, Effect
from analysis.estimators.effect_sizes import pooled_sd
from analysis.report.plots import style
from analysis.report.plots.style import FONT_SIZE, INK, RULE, arm_colour, wrapped
from analysis.report.tables import effect_cells, name_of
from analysis.result import Analysis

_MOST_ROWS = 80
_WIDEST_MARGIN = 4
_WIDTH, _MARGIN, _CURVE, _ROW = 8.6, 2.9, 1.9, 0.18  # inches
_SWITCHES = {"controls": "with controls", "median_split": "with the median split"}


class _ForestRow(NamedTuple):
    name: str
    colour: str
    effect: Effect
    sd: float


def forest_plot(result: Analysis) -> Figure | None:
    """Outcomes have different units, so each effect is drawn as Cohen's d.

    None if there is no effect to draw, or too many to read.
    """
    rows = _forest_rows(result)
    if not 0 < len(rows) <= _MOST_ROWS:
        return None
    figure, axes = style.blank_figure(_WIDTH, 0.75 + 0.3 * len(rows))
    axes.axvline(0, color=RULE, lw=1)
    for place, (_, colour, effect, sd) in enumerate(rows):
        axes.plot([effect.ci_low / sd, effect.ci_high / sd], [place, place], color=colour, lw=1.6)
        fill = colour if effect.p < ALPHA else "white"
        axes.plot(effect.estimate / sd, place, "o", color=colour, markerfacecolor=fill)
    # An interval from very few runs may leave the frame, rather than squeeze all the others.
    largest = max(abs(row.effect.estimate) / row.sd for row in rows)
    reach = min(max(map(abs, axes.get_xlim())), largest + _WIDEST_MARGIN)
    axes.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(range(len(rows)), [row.name for row in rows], parse_math=False)
    baseline = wrapped(result.comparison.arm_name(result.arms[0]), 30)
    axes.set_xlabel(f"Difference from {baseline}, in standard deviations", parse_math=False)
    axes.grid(axis="y", color=RULE, alpha=0.2)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)

    margin = axes.secondary_yaxis("right")
    margin.set_yticks(range(len(rows)), [" ".join(effect_cells(row.effect)[:2]) for row in rows])
    margin.tick_params(right=False, labelsize=FONT_SIZE, labelcolor=INK)
    margin.spines["right"].set_visible(False)
    return figure


def _forest_rows(result: Analysis) -> list[_ForestRow]:
    colours = {arm: arm_colour(place) for place, arm in enumerate(result.arms)}
    rows = []
    for name, arm, effect in result.comparison.tested():
        samples = result.samples[name]
        if (sd := pooled_sd(samples[arm], samples[result.arms[0]])) > 0:
            title = wrapped(name_of(result, name, arm), 48)
            rows.append(_ForestRow(title, colours[arm], effect, sd))
    return rows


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
