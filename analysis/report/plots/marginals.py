"""An outcome against each parameter in turn, by arm."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.io.values import label
from analysis.report.plots import style
from analysis.report.plots.style import RULE, SMALL_TEXT, arm_colour, wrapped

_WIDTH, _MARGIN, _PLOT, _ROW = 8.6, 0.75, 1.45, 2.2  # inches
_ROOM = _WIDTH - _MARGIN - 0.1
_LETTER, _GAP, _WIDEST = 0.072, 0.2, 3.6
_LONG_NUMBER = re.compile(r"^-?(\d*\.\d{5,}(e[-+]\d+)?|\d{8,})$")

_Values = dict[str, list[str]]  # of each parameter, in order


def marginal_plot(
    means: pd.DataFrame, parameters: Sequence[str], arms: Mapping[str, str]
) -> Figure:
    """`means` holds one outcome's rows of `Analysis.marginals`, and `arms` their legend.

    The parameters of a row share one set of axes, since drawing axes is most of the cost.
    """
    means = means[means["parameter"].isin(parameters)]
    unit = style.drawable_unit(float(means["mean"].abs().max()))
    means = means.assign(
        mean=means["mean"] / unit, se=means["se"].fillna(0) / unit, arm=means["level"].map(label)
    )
    values = means.groupby("parameter", sort=False)["value"].unique()
    rows = _rows({name: list(values[name]) for name in parameters})
    legend = 0.22 * -(-len(arms) // 4) if len(arms) > 1 else 0
    figure = Figure(figsize=(_WIDTH, _ROW * len(rows) + legend))
    is_wide = 0 < 100 * means["mean"].min() < means["mean"].max()
    first = None
    for place, row in enumerate(rows):
        bottom = _ROW * (len(rows) - place - 1) + 0.45
        axes = style.placed_axes(figure, _MARGIN, bottom, _ROOM, _PLOT)
        first = first or axes
        if is_wide:
            axes.set(yscale="log", ylim=(means["mean"].min() / 2, means["mean"].max() * 2))
            axes.minorticks_off()
        if first is not axes:
            axes.sharey(first)
        axes.set(xlim=(0, _ROOM), ylabel=style.unit_label(unit))
        axes.grid(axis="y", color=RULE, alpha=0.2)
        _draw(axes, means, row, list(arms))
    if legend:
        keys = [Line2D([], [], color=arm_colour(at), marker="o", ms=4) for at in range(len(arms))]
        names = [wrapped(name, 16).replace("\n", " ") for name in arms.values()]
        box = figure.legend(
            keys, names, loc="upper right", ncols=4, frameon=False, prop={"size": 9}, borderpad=0
        )
        for text in box.get_texts():
            text.set_parse_math(False)
    return figure


def _tick(value: str) -> str:
    value = _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.4g}", value)
    return value.replace(" to ", "\nto ") if " to " in value[:14] else wrapped(value, 12)


def _width(name: str, values: list[str]) -> float:
    longest = max(len(line) for value in values for line in _tick(value).splitlines() or [""])
    ticks = len(values) * (max(longest, 3) + 1.5) * _LETTER
    return min(max(ticks, min(len(name), 30) * _LETTER * 1.05), _ROOM - _GAP) + _GAP


def _rows(values: _Values) -> list[_Values]:
    rows: list[_Values] = [{}]
    for name, each in values.items():
        if sum(_width(*item) for item in rows[-1].items()) + _width(name, each) > _ROOM + 1e-9:
            rows.append({})
        rows[-1][name] = each
    return rows


def _draw(axes: Axes, means: pd.DataFrame, row: _Values, arms: Sequence[str]) -> None:
    """One inch is one unit across."""
    widths = np.array([_width(*item) for item in row.items()])
    widths = np.maximum(widths, np.minimum(widths * _ROOM / widths.sum(), _WIDEST))
    edges = np.concatenate([[0], widths.cumsum()])
    across = axes.get_xaxis_transform()
    axes.vlines(edges[1:-1], 0, 1, transform=across, color=RULE, lw=0.6)
    spots = {}
    for (name, values), left, width in zip(row.items(), edges, widths, strict=False):
        step = (width - _GAP) / len(values)
        title = wrapped(name, 30).replace("\n", " ")
        axes.text(left + width / 2, 1.04, title, style.TEXT, ha="center", transform=across)
        for at, value in enumerate(values):
            spots[name, value] = x = left + _GAP / 2 + step * (at + 0.5)
            axes.text(x, -0.04, _tick(value), SMALL_TEXT, ha="center", va="top", transform=across)
    cells = means[["arm", "parameter", "value", "mean", "se"]].to_numpy()
    for place, arm in enumerate(arms):
        found = [cell for own, *cell in cells if len(arms) == 1 or own == arm]
        shift = (place - (len(arms) - 1) / 2) * min(0.05, 0.25 / len(arms))
        points = []  # One line, broken between parameters.
        for name in row:
            points += [
                (spots[p, value] + shift, mean, se) for p, value, mean, se in found if p == name
            ]
            points.append((np.nan, np.nan, np.nan))
        xs, mean, se = np.array(points, dtype=float).T
        axes.vlines(xs, mean - se, mean + se, color=arm_colour(place), lw=1)
        axes.plot(xs, mean, "o-", color=arm_colour(place), ms=3.5, lw=1.2)
