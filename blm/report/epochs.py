"""The paper's Figure 6: accuracy and the kinds of error, epoch by epoch, for each β and z."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis import Section, finite_numbers
from blm.report.conditions import Condition
from blm.report.drawing import GREY, add_legend, entitle, panels
from blm.report.rates import error_types, read_rates
from blm.trial_files import EPOCHS

_MOST_RUNS = 20  # of a cell, since each run's files may be a download


def figure_6(condition: Condition, files: Callable[[str], Path]) -> Section | None:
    title = f"Figure 6. Accuracy and errors by epoch: {condition.name}"
    cells, betas, sizes = condition.cells, condition.levels("beta"), condition.levels("z")
    if not condition.is_vib:
        cells, betas, sizes = {("", ""): condition.runs}, [""], [""]
    curves = {cell: _curves(runs, files) for cell, runs in cells.items()}
    if not any(curves.values()):
        return None  # as for a table, which lacks the runs' files
    width = min(max(6.3 / len(sizes), 1.6), 4.4)
    figure, grid = panels(len(betas), len(sizes), width, 1.45 if len(betas) > 1 else 2.2)
    for axes, (beta, z) in zip(grid, product(betas, sizes), strict=True):
        entitle(axes, f"β = {beta}, z = {z}" if condition.is_vib else "", 40)
        if runs := curves.get((beta, z)):
            _draw(axes, runs, finite_numbers(cells[beta, z], "chance").mean())
        axes.set(xlabel="Epoch", ylabel="Test set, %", ylim=(-2, 102), yticks=[0, 50, 100])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.label_outer()
    last = max(len(run) for runs in curves.values() for run in runs)
    for axes in grid:
        axes.set_xlim(0, last + 0.5)
    add_legend(figure, grid, 4)
    return Section(
        title,
        figure=figure,
        caption=f"Means over a cell’s runs, up to {_MOST_RUNS}. The band spans their lowest and "
        "highest accuracy. These curves choose nothing: the epoch is chosen on validation data.",
    )


def _curves(runs: pd.DataFrame, files: Callable[[str], Path]) -> list[pd.DataFrame]:
    trials = runs["trial"].tolist()[:_MOST_RUNS] if "trial" in runs else []
    return [rates for trial in trials if (rates := read_rates(files(trial) / EPOCHS)) is not None]


def _draw(axes: Axes, runs: list[pd.DataFrame], chance: float) -> None:
    by_epoch = (100 * pd.concat(runs)).groupby(level=0)
    mean, accuracy = by_epoch.mean(), by_epoch["accuracy"]
    marker = "." if len(mean) == 1 else ""
    axes.fill_between(mean.index, accuracy.min(), accuracy.max(), color=GREY, alpha=0.2, lw=0)
    axes.plot(mean["accuracy"], color="black", linewidth=1.6, marker=marker, label="Correct")
    for errors in error_types(mean):
        axes.plot(errors.rates, color=errors.colour, lw=1, marker=marker, label=errors.name)
    axes.axhline(100 * chance, color=GREY, linestyle=":", linewidth=1, label="Chance")
