"""Figures, built without pyplot so that they need no display and leave no global state."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from analysis.columns import Floats
from analysis.regression import mean_and_sd

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_INK = "#1d2733"
_RULE = "#c9d0d8"
_MOST_VECTOR_POINTS = 300


def runs_by_arm(samples: Mapping[str, Floats]) -> Figure:
    """A row of dots for each arm, one for each run, with a bar at the mean."""
    figure = Figure(figsize=(3.1, 0.45 + 0.42 * len(samples)), layout="constrained")
    axes = figure.add_subplot()
    # matplotlib's ticks overflow on the largest floats, and it takes the smallest for zero.
    size = max(float(np.abs(values).max(initial=0)) for values in samples.values())
    unit = 10.0 ** max(math.floor(math.log10(size)), -300) if size else 1
    unit = 1 if 1e-30 < unit < 1e30 else unit
    jitter = np.random.default_rng(0)
    for row, values in enumerate(samples.values()):
        many = len(values) > _MOST_VECTOR_POINTS
        axes.scatter(
            values / unit,
            row + jitter.uniform(-0.24, 0.24, len(values)),
            s=5 if many else 18,
            alpha=0.3 if many else 0.65,
            color=_COLOURS[row % len(_COLOURS)],
            linewidths=0,
            rasterized=many,
        )
        if len(values):
            axes.vlines(mean_and_sd(values)[0] / unit, row - 0.36, row + 0.36, color=_INK, lw=1.6)
    names = ["\n".join(textwrap.wrap(arm, 14, max_lines=2, placeholder="…")) for arm in samples]
    axes.set_yticks(range(len(samples)), names, parse_math=False)
    axes.set_ylim(len(samples) - 0.45, -0.55)
    if unit != 1:
        axes.set_xlabel(f"× {unit:.0e}", fontsize=9)
    axes.locator_params(axis="x", nbins=4)
    axes.ticklabel_format(axis="x", scilimits=(-4, 5), useMathText=True)
    axes.xaxis.offsetText.set_fontsize(9)
    axes.tick_params(labelsize=9, labelcolor=_INK, color=_RULE, left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(_RULE)
    return figure


def as_data_url(figure: Figure) -> str:
    """An SVG image to embed. Inside an `<img>` it can run no script and fetch nothing."""
    image = io.BytesIO()
    # The browser draws the text, so a glyph that matplotlib's own font lacks is no loss.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
