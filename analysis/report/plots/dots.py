"""One outcome's runs, by arm."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from analysis.arrays import Floats
from analysis.estimators.effect_sizes import mean_and_sd
from analysis.report.plots import style
from analysis.report.plots.style import INK, arm_colour, wrapped

_MOST_VECTOR_POINTS = 300


def runs_by_arm(title: str, samples: Mapping[str, Floats]) -> Figure:
    """A row of dots for each arm, one for each run, with a bar at the mean."""
    names = [wrapped(arm, 14) for arm in samples]
    longest = max(len(line) for name in names for line in name.split("\n"))
    left = 0.2 + min(0.1 * longest, 1.2)
    figure, axes = style.small_panel(title, 0.8 + 0.42 * len(samples), left)
    size = max(float(np.abs(values).max(initial=0)) for values in samples.values())
    unit = style.drawable_unit(size)
    jitter = np.random.default_rng(0)
    for row, values in enumerate(samples.values()):
        many = len(values) > _MOST_VECTOR_POINTS
        axes.scatter(
            values / unit,
            row + jitter.uniform(-0.24, 0.24, len(values)),
            s=5 if many else 18,
            alpha=0.3 if many else 0.65,
            color=arm_colour(row),
            linewidths=0,
            rasterized=many,
        )
        if len(values):
            axes.vlines(mean_and_sd(values)[0] / unit, row - 0.36, row + 0.36, color=INK, lw=1.6)
    axes.set_yticks(range(len(samples)), names, parse_math=False)
    axes.set_ylim(len(samples) - 0.45, -0.55)
    axes.set_xlabel(style.unit_label(unit))
    # Maths is slow to set, and only a power of ten needs it.
    axes.ticklabel_format(axis="x", scilimits=(-4, 5), useMathText=not 1e-3 < size < 1e4)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    return figure
