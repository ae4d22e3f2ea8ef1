"""One effect under every analysis, in order of size, above the choices that each makes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.arrays import Mask
from analysis.comparing.regression import ALPHA
from analysis.report.plots.style import FONT_SIZE, INK, RULE, drawable_unit, placed_axes, wrapped

_WIDTH, _MARGIN, _CURVE, _ROW = 8.6, 2.9, 1.9, 0.18  # inches
_SWITCHES = {"controls": "with controls", "median_split": "with the median split"}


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
    axes = placed_axes(figure, _MARGIN, lower + 0.15, _WIDTH - _MARGIN - 0.1, _CURVE)
    below = placed_axes(figure, _MARGIN, 0.05, _WIDTH - _MARGIN - 0.1, lower)

    numbers = ordered[["estimate", "ci_low", "ci_high"]].to_numpy().T
    unit = drawable_unit(float(np.abs(numbers).max()))
    estimate, low, high = numbers / unit
    places = np.arange(len(ordered))
    axes.axhline(0, color=RULE, lw=1)
    axes.vlines(places, low, high, color=colour, lw=1.2)
    fill = np.where(ordered["p"] < ALPHA, colour, "#ffffff").tolist()
    axes.scatter(places, estimate, s=22, c=fill, edgecolors=colour, zorder=3)
    axes.set_ylabel("effect" + ("" if unit == 1 else f" × {unit:.0e}"))

    rows, columns = np.nonzero([made for _, made in choices])
    below.hlines(range(len(choices)), -0.5, len(places) - 0.5, color=RULE, lw=0.4, alpha=0.6)
    below.scatter(columns, rows, s=12, color=INK, linewidths=0, zorder=3)
    below.set_ylim(len(choices) - 0.4, -0.6)
    below.set_axis_off()
    for row, (name, _) in enumerate(choices):
        style = {"fontsize": FONT_SIZE - 1, "color": INK, "parse_math": False}
        text = wrapped(name, 46).replace("\n", " ")
        below.text(
            -0.7, row, text if len(text) < 50 else "…" + text[-48:], style, ha="right", va="center"
        )
    for each in (axes, below):
        each.set_xlim(-0.6, len(places) - 0.4)
        for written in places[ordered["as_written"].to_numpy()]:
            each.axvspan(written - 0.4, written + 0.4, color=RULE, alpha=0.3, lw=0)
    return figure
