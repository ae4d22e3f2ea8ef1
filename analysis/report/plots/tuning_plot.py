"""The best score against the number of trials, for each arm."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from analysis.comparison.cells import Group
from analysis.diagnostics.best_by_budget import Curve, Search
from analysis.report.plots import style

_MOST_TICKS = 6


def tuning_plot(groups: Sequence[tuple[Group, list[Curve]]], search: Search) -> Figure:
    best = f"Best {search.objective.metric}"
    titles = [", ".join(filter(None, [best, group.name])) for group, _ in groups]
    figure, panels = style.titled_panels(titles)
    for axes, (_, curves) in zip(panels, groups, strict=True):
        _draw(axes, curves, search.comparison.arms, search.sign)
    return figure


def _draw(axes: Axes, curves: list[Curve], arms: Sequence[str], sign: int) -> None:
    """The frame leaves out poor first trials, and a band ends where its good side is open."""
    medians = np.concatenate([curve.median for curve in curves])
    shown = np.concatenate([curve.median[min(1, len(curve.median) - 1) :] for curve in curves])
    shown = shown[np.isfinite(shown)]
    unit = style.drawable_unit(float(np.abs(shown).max(initial=0)))
    low, high = (shown.min() / unit, shown.max() / unit) if len(shown) else (0, 1)
    room = (high - low) / 3 or abs(high) / 50 or 1
    near = medians[np.abs(medians / unit - (low + high) / 2) < 6 * room] / unit
    low, high = near.min(initial=low), near.max(initial=high)
    lines = {arm: Line2D([], [], color=style.arm_colour(at)) for at, arm in enumerate(arms)}
    for curve in curves:
        colour = lines[curve.cell.arm].get_color()
        median, lower, upper = np.clip(np.array(curve[2:]) / unit, low - 9 * room, high + 9 * room)
        is_closed = np.isfinite(curve.high if sign > 0 else curve.low).tolist()
        axes.fill_between(curve.budgets, lower, upper, is_closed, color=colour, alpha=0.18, lw=0)
        marker = "o" * (len(median) <= _MOST_TICKS)
        axes.plot(curve.budgets, median, color=colour, marker=marker, ms=3)
    most = max(int(curve.budgets[-1]) for curve in curves)
    ticks = 2 ** np.arange(0, most.bit_length(), -(-most.bit_length() // _MOST_TICKS))
    axes.set(xscale="log", xlim=(1, max(most, 2)), ylim=(low - room, high + room))
    axes.set(xlabel="trials", ylabel=style.unit_label(unit))
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    style.name_lines(axes, lines)
