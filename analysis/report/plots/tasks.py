"""Arms over several tasks: the performance profile, one learning curve, and trends."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.across_tasks import AcrossTasks
from analysis.arrays import Clusters, Floats
from analysis.estimators.aggregates import profile
from analysis.report.names import brief
from analysis.report.plots import style
from analysis.report.plots.curves import curves_by_arm, learning_curves
from analysis.report.plots.style import arm_colour, wrapped
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.runs.columns import Column, finite_numbers
from analysis.scores import tasks_of

_SHARES = np.linspace(0, 100, 51)


def performance_profile(across: AcrossTasks, name: str) -> Figure:
    figure, axes = style.small_panel(f"{name}: performance profile", 2.3)
    scores = np.concatenate([task for arm in across.arms.values() for task in arm]).clip(-1e9, 1e9)
    thresholds = np.linspace(min(scores.min(), 0) - 0.02, max(scores.max(), 1) + 0.02, 300)
    lines = {}
    for arm, own in across.arms.items():
        colour = arm_colour(across.comparison.arms.index(arm))
        [lines[arm]] = axes.plot(thresholds, profile(own, thresholds), color=colour, lw=1.6)
    axes.set(xlabel="scaled score", ylabel="share of runs above")
    style.name_lines(axes, lines)
    return figure


def scaled_curve(result: Analysis, across: AcrossTasks, points: pd.DataFrame) -> Figure | None:
    """Tasks may train for different lengths, so steps are scaled too. None if one has no curve."""
    tasks = tasks_of(result.comparison)
    arms: dict[str, list[Floats]] = {arm: [] for arm in result.arms}
    for task in across.tasks:
        curve = next(curves_by_arm(result, points, tasks[task].runs), None)
        if curve is None or len(curve.steps) < 2 or curve.steps[-1] <= 0:
            return None
        shares = 100 * curve.steps / curve.steps[-1]
        for arm, runs in curve.arms.items():
            arms[arm] += [
                np.interp(_SHARES, shares, run, np.nan) for run in across.scaled(task, runs)
            ]
    stacked = {arm: np.reshape(runs, (-1, len(_SHARES))) for arm, runs in arms.items()}
    figure = learning_curves(f"{points['name'].iloc[0]}, scaled, on all tasks", _SHARES, stacked)
    figure.axes[0].set_xlabel("% of the steps")
    return figure


def trend(
    result: Analysis, name: str, task: Column, tuned: Sequence[Column], winners: Sequence[Clusters]
) -> Figure:
    """`winners` holds the rows of the best setting of each arm and task."""
    figure, panels = style.titled_panels([name_of(result, name), *(c.name for c in tuned)])
    winners = sorted(winners, key=lambda rows: task.numbers[rows[0]])
    firsts, scores = [rows[0] for rows in winners], finite_numbers(result.runs, name)
    sizes, arms = task.numbers[firsts], result.comparison.factor.labels[firsts]
    values = [np.array([scores.iloc[rows].mean() for rows in winners])]
    values += [
        _heights(axes, column, firsts) for axes, column in zip(panels[1:], tuned, strict=True)
    ]
    for axes, heights in zip(panels, values, strict=True):
        lines = {}
        for place, arm in enumerate(result.arms):
            own, colour = arms == arm, arm_colour(place)
            [lines[arm]] = axes.plot(sizes[own], heights[own], "o-", color=colour, ms=4, lw=1.2)
        if 0 < 8 * sizes.min() <= sizes.max():
            axes.set_xscale("log")
        if len(ticks := np.unique(sizes)) <= 6:
            axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
        axes.minorticks_off()
        axes.set_xlabel(wrapped(task.name, 30), parse_math=False)
        if len(lines) > 1:
            style.name_lines(axes, lines)
    return figure


def _heights(axes: Axes, column: Column, rows: Sequence[int]) -> Floats:
    """A setting's values, for which the axis is made ready."""
    if column.categorical or column.words.any() or {"True", "False"} & set(column.labels):
        names, places = np.unique([brief(column.values[row]) for row in rows], return_inverse=True)
        axes.set_yticks(range(len(names)), [wrapped(n, 9) for n in names], parse_math=False)
        return places.astype(float)
    if 0 < 100 * np.nanmin(column.numbers) < np.nanmax(column.numbers):  # as it was searched
        axes.set(yscale="log", ylim=(np.nanmin(column.numbers) / 2, np.nanmax(column.numbers) * 2))
    return column.numbers[rows]
