"""Learning curves by arm."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.arrays import Floats
from analysis.report.curves import quartiles
from analysis.report.plots.style import FONT_SIZE, arm_colour, drawable_unit, small_panel, wrapped

MOST_RUNS_DRAWN = 25
_MOST_STEPS_MARKED = 12


def learning_curves(title: str, steps: Floats, arms: Mapping[str, Floats]) -> Figure:
    """Each arm's median and quartiles over some of its runs. An arm is [runs, steps]."""
    figure, axes = small_panel(title, 2.3)
    unit = drawable_unit(max(_typical_size(runs) for runs in arms.values()))
    lines, bands = [], []
    for place, runs in enumerate(arms.values()):
        colour = arm_colour(place)
        some = runs[:: len(runs) // MOST_RUNS_DRAWN + 1] / unit
        thin = [np.column_stack([steps, run.clip(-1e60, 1e60)]) for run in some]
        axes.add_collection(LineCollection(thin, color=colour, lw=0.5, alpha=0.25))
        low, median, high = band = quartiles(runs) / unit
        axes.fill_between(steps, low, high, color=colour, alpha=0.18, lw=0)
        marker = "o" if np.isfinite(median).sum() <= _MOST_STEPS_MARKED else ""
        lines += axes.plot(steps, median, color=colour, lw=1.8, marker=marker, ms=3, zorder=3)
        bands.append(band[np.isfinite(band)])
    _frame(axes, np.concatenate(bands))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.set(xlabel="step", ylabel="" if unit == 1 else f"× {unit:.0e}")
    if len(arms) > 1:
        names = [wrapped(arm, 14) for arm in arms]
        legend = axes.legend(
            lines, names, loc="best", frameon=False, fontsize=FONT_SIZE - 1, handlelength=1
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _typical_size(runs: Floats) -> float:
    sizes = np.abs(quartiles(runs))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _frame(axes: Axes, quartile_values: Floats) -> None:
    """Fit the axis to the quartiles, so that one run that diverged does not flatten the rest."""
    if not len(quartile_values):
        return
    low, high = float(quartile_values.min()), float(quartile_values.max())
    if 0 < 100 * low < high:
        axes.set(yscale="log", ylim=(low / 2, high * 2))
        return
    room = (high - low) / 2 or abs(high) / 10 or 1
    bottom, top = axes.get_ylim()
    if bottom < low - room or top > high + room:
        axes.set_ylim(max(axes.dataLim.y0 - room / 8, low - room), min(top, high + room))
