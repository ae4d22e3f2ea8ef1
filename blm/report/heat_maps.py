"""Test accuracy for each β and z, with its spread over seeds."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from analysis import Section, finite_numbers, format_mean
from blm.report.conditions import PAPER_ACCURACY, Condition, percent
from blm.report.drawing import entitle, panels


def heat_maps(conditions: Sequence[Condition], drawn: Sequence[Condition]) -> Section:
    rows = [
        {
            "Setting": condition.name,
            "β": beta,
            "z": z,
            "Accuracy, %": percent(runs, "accuracy"),
            "KL, nats": format_mean(finite_numbers(runs, "kl"), decimals=2),
            "Active units": format_mean(finite_numbers(runs, "active_units"), decimals=1),
            "Runs": len(runs),
        }
        for condition in conditions
        for (beta, z), runs in condition.cells.items()
    ]
    table, drawn = pd.DataFrame(rows), [each for each in drawn if len(each.cells) > 1]
    text = "β is the price of information in the latent, and z is the number of its units."
    if any(condition.is_agreement for condition in conditions):
        text += f" The paper finds {PAPER_ACCURACY:.1%} at best, with β = 1 and its smallest z."
    return Section(
        "Heat maps of accuracy" if drawn else "Accuracy and the latent",
        text,
        table if len(conditions) > 1 else table.drop(columns="Setting"),
        _figure(drawn) if drawn else None,
        caption="Test accuracy in percent, as mean ± sd over the runs of a cell. A unit is active "
        "if its KL from the prior is above 0.05 nats.",
    )


def _figure(conditions: Sequence[Condition]) -> Figure:
    widest, tallest = (max(len(c.levels(name)) for c in conditions) for name in ("z", "beta"))
    width, height = max(0.55 * widest + 0.6, 2.2), 0.5 * tallest + 0.5
    rows = math.ceil(len(conditions) / max(1, 7.5 // width))
    figure, grid = panels(rows, math.ceil(len(conditions) / rows), width, height)
    images = [_draw(axes, condition) for axes, condition in zip(grid, conditions, strict=False)]
    for unused in grid[len(conditions) :]:
        unused.set_visible(False)
    bar = figure.colorbar(images[0], ax=grid, aspect=12 * rows * height)
    bar.set_label("Test accuracy, %", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    return figure


def _draw(axes: Axes, condition: Condition) -> AxesImage:
    betas, sizes = condition.levels("beta"), condition.levels("z")
    means = np.full((len(betas), len(sizes)), np.nan)
    for (beta, z), runs in condition.cells.items():
        row, column = betas.index(beta), sizes.index(z)
        means[row, column] = mean = 100 * runs["accuracy"].mean()
        text = f"{mean:.1f}" + (f"\n± {100 * runs['accuracy'].std():.1f}" if len(runs) > 1 else "")
        colour = "white" if mean < 60 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(sizes)), sizes)
    axes.set_yticks(range(len(betas)), betas)
    axes.set(xlabel="z", ylabel="β")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    entitle(axes, condition.name, 28)
    return axes.imshow(means, "viridis", aspect="auto", vmin=0, vmax=100, interpolation="none")
