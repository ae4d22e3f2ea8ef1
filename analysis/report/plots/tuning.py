"""The best score against the number of trials, for each arm."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from analysis.diagnostics.tuning import Curve
from analysis.report.plots import style

_MOST_TICKS = 6


def tuning_plot(title: str, curves: Sequence[Curve], arms: Sequence[str], wide: bool) -> Figure:
    """The frame follows the medians from the second trial on, and an open band leaves it."""
    figure, axes = style.small_panel(title, 3 if wide else 2.3, 6 if wide else 3.1)
    shown = np.concatenate([curve.median[min(1, len(curve.median) - 1) :] for curve in curves])
    shown = shown[np.isfinite(shown)]
    unit = style.drawable_unit(float(np.abs(shown).max(initial=0)))
    low, high = (shown.min() / unit, shown.max() / unit) if len(shown) else (0, 1)
    room = (high - low) / 3 or abs(high) / 50 or 1
    lines = {}
    for curve in curves:
        colour = style.arm_colour(arms.index(curve.cell.arm))
        median, *band = np.clip(np.array(curve[2:]) / unit, low - 9 * room, high + 9 * room)
        axes.fill_between(curve.budgets, *band, step="post", color=colour, alpha=0.18, lw=0)
        [lines[curve.cell.arm]] = axes.step(curve.budgets, median, where="post", color=colour)
    most = max(int(curve.budgets[-1]) for curve in curves)
    ticks = 2 ** np.arange(0, most.bit_length(), -(-most.bit_length() // _MOST_TICKS))
    axes.set(xscale="log", xlim=(1, max(most, 2)), ylim=(low - room, high + room))
    axes.set(xlabel="trials", ylabel=style.unit_label(unit))
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    style.name_lines(axes, lines)
    return figure
