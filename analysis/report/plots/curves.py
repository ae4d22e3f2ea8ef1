"""Learning curves by arm. Those of unequal lengths are put on common steps to be summarised."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.arrays import Floats, Mask
from analysis.report.plots import style
from analysis.report.plots.style import arm_colour
from analysis.result import Analysis
from analysis.runs.columns import read_column
from analysis.runs.curves import usable_points

_MOST_STEPS = 120
MOST_RUNS_DRAWN = 25
_MOST_STEPS_MARKED = 12


class Curve(NamedTuple):
    name: str
    steps: Floats
    arms: dict[str, Floats]  # [runs, steps], NaN before a run's first point and after its last


def curves_by_arm(
    result: Analysis, curves: pd.DataFrame, among: Mask | bool = True
) -> Iterator[Curve]:
    """Each named curve of the kept runs."""
    if curves.empty:
        return
    runs_kept = result.comparison.kept.kept & among
    keys = read_column(result.runs, "trial").labels[runs_kept]
    arm_of = dict(zip(keys, result.comparison.factor.labels[runs_kept], strict=True))
    points = usable_points(curves, list(arm_of))
    for name, curve in points.groupby("name", sort=False, observed=True):
        steps, values = curve["step"].to_numpy(), curve["value"].to_numpy()
        common = _common_steps(steps)
        runs: dict[str, list[Floats]] = {arm: [] for arm in result.arms}
        for trial, rows in curve.groupby("trial").indices.items():
            runs[arm_of[trial]].append(_on_steps(common, steps[rows], values[rows]))
        arms = {arm: np.reshape(found, (-1, len(common))) for arm, found in runs.items()}
        yield Curve(str(name), common, arms)


def quartiles(runs: Floats) -> Floats:
    """[3, steps], over the runs that reach each step.

    NaN where fewer than half do, since the few runs that last longest are not typical.
    """
    going = np.isfinite(runs).sum(axis=0)
    enough = (going > 0) & (2 * going >= len(runs))
    found = np.full((3, runs.shape[1]), np.nan)
    if enough.any():
        found[:, enough] = np.nanquantile(runs[:, enough], [0.25, 0.5, 0.75], axis=0)
    return found


def _common_steps(steps: Floats) -> Floats:
    """Logged steps, thinned so that most lie where most runs have points."""
    distinct = np.sort(pd.unique(steps))
    if len(distinct) <= _MOST_STEPS:
        return distinct
    return np.unique(np.quantile(steps, np.linspace(0, 1, _MOST_STEPS), method="nearest"))


def _on_steps(common: Floats, steps: Floats, values: Floats) -> Floats:
    order = np.argsort(steps, kind="stable")
    return np.interp(common, steps[order], values[order], left=np.nan, right=np.nan)


def learning_curves(title: str, steps: Floats, arms: Mapping[str, Floats]) -> Figure:
    """Each arm's median and quartiles over some of its runs. An arm is [runs, steps]."""
    figure, axes = style.small_panel(title, 2.3)
    _draw(axes, steps, arms)
    return figure


def curves_side_by_side(curves: Mapping[str, Curve]) -> Figure:
    """One curve on each data set, by the data set's name."""
    figure, panels = style.titled_panels([f"{c.name}, {where}" for where, c in curves.items()])
    for axes, curve in zip(panels, curves.values(), strict=True):
        _draw(axes, curve.steps, curve.arms)
    return figure


def _draw(axes: Axes, steps: Floats, arms: Mapping[str, Floats]) -> None:
    unit = style.drawable_unit(max(_typical_size(runs) for runs in arms.values()))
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
    axes.set(xlabel="step", ylabel=style.unit_label(unit))
    if len(arms) > 1:
        style.name_lines(axes, dict(zip(arms, lines, strict=True)))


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
