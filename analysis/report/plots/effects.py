"""Effects with their intervals: all on one scale, and one under every specification."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.across_tasks import AcrossTasks
from analysis.arrays import Mask
from analysis.comparison.effects import TESTED
from analysis.comparison.regression import ALPHA, Effect
from analysis.estimators.effect_sizes import pooled_sd
from analysis.report.names import shortened
from analysis.report.plots import style
from analysis.report.plots.style import FONT_SIZE, INK, RULE, arm_colour, wrapped
from analysis.report.tables import ARROWS, effect_cells, name_of, rows_of
from analysis.report.task_text import scaled_outcomes
from analysis.result import Analysis

_MOST_ROWS, _MOST_ROWS_WITH_PARTS = 80, 14
_PART = "#7b8794"
_WIDEST_MARGIN = 4
_FOREST_WIDTH, _WIDTH, _MARGIN, _CURVE, _ROW = 7.4, 8.6, 2.9, 1.9, 0.18  # inches
_NARROW_WIDTH = 3.6
_SWITCHES = {"controls": "with controls", "median_split": "with the median split"}


class _ForestRow(NamedTuple):
    name: str
    colour: str
    effect: Effect
    sd: float = 1.0  # what a unit of the axis is, in the effect's own units


class Forest(NamedTuple):
    """Each row is labelled in its outcome's own units. Several outcomes share an axis in sd."""

    rows: list[_ForestRow]
    label: str
    is_shared: bool

    def wide(self) -> Figure:
        names = [wrapped(row.name, 40) for row in self.rows]
        step = 0.32 if len(names) <= 8 or any("\n" in name for name in names) else 0.24
        figure, axes = style.blank_figure(_FOREST_WIDTH, 0.65 + step * len(names))
        self._draw(axes, self.label)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.grid(axis="y", color=RULE, alpha=0.2)
        margin = axes.secondary_yaxis("right")
        margin.set_yticks(range(len(names)), [_numbers(row) for row in self.rows])
        margin.tick_params(right=False, labelsize=FONT_SIZE, labelcolor=INK)
        margin.spines["right"].set_visible(False)
        return figure

    def narrow(self) -> Figure:
        """For a phone, with each row's words above its line."""
        height = 0.5 * len(self.rows) + 0.1
        figure = Figure(figsize=(_NARROW_WIDTH, height + 0.6))
        axes = style.placed_axes(figure, 0.1, 0.6, _NARROW_WIDTH - 0.2, height)
        axes.xaxis.set_visible(True)
        self._draw(axes, wrapped(self.label, 48))
        axes.set(yticks=[], ylim=(len(self.rows) - 0.7, -0.9))
        place, paper = axes.get_yaxis_transform(), {"color": "white", "pad": 0}
        for at, row in enumerate(self.rows):
            text = f"{shortened(wrapped(row.name, 200), 48)}\n{_numbers(row)}"
            axes.text(
                0, at - 0.14, text, style.SMALL_TEXT, va="bottom", transform=place, bbox=paper
            )
        return figure

    def _draw(self, axes: Axes, label: str) -> None:
        axes.axvline(0, color=RULE, lw=1)
        unit = style.drawable_unit(max((abs(e.estimate) + e.se) / sd for *_, e, sd in self.rows))
        for place, (_, colour, effect, sd) in enumerate(self.rows):
            dot, *ends = (x / sd / unit for x in (effect.estimate, effect.ci_low, effect.ci_high))
            axes.plot(ends, [place] * 2, color=colour, lw=1.6)
            fill = colour if effect.p < ALPHA else "white"
            axes.plot(dot, place, "o", color=colour, markerfacecolor=fill)
        reach = max(map(abs, axes.get_xlim()))
        if self.is_shared:  # A very wide interval may leave the frame, not squeeze the others.
            reach = min(
                reach, max(abs(e.estimate) / sd for *_, e, sd in self.rows) + _WIDEST_MARGIN
            )
        axes.set(xlim=(-reach, reach), ylim=(len(self.rows) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlabel(f"{label} {style.unit_label(unit)}".strip(), parse_math=False)
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)


def _numbers(row: _ForestRow) -> str:
    return " ".join(effect_cells(row.effect)[:2])


def forest_of(result: Analysis) -> Forest | None:
    """None if there is no effect to draw, or too many to read."""
    outcomes = list(dict.fromkeys(name for name, _, _ in result.comparison.tested()))
    is_shared = len(outcomes) > 1
    rows = [
        row for name in outcomes for row in _rows(result, name, is_shared) if not row.effect.note
    ]
    if not 0 < len(rows) <= _MOST_ROWS:
        return None
    baseline, *others = (wrapped(result.comparison.arm_name(arm), 30) for arm in result.arms)
    what = f"{others[0]} minus {baseline}" if len(others) == 1 else f"Difference from {baseline}"
    scale = "standard deviations" if is_shared else wrapped(_title(result, outcomes[0]), 40)
    return Forest(rows, f"{what}, in {scale}", is_shared)


def _title(result: Analysis, name: str, arm: str | None = None) -> str:
    return "scaled " * (name in scaled_outcomes(result)) + name_of(result, name, arm)


def _rows(result: Analysis, name: str, is_shared: bool) -> Iterator[_ForestRow]:
    """Each effect on an outcome, and while there is room, the same on each task."""
    baseline, effects = result.arms[0], result.comparison.effects[name]
    samples, goal = result.samples[name], result.spec.outcomes[name].goal
    arrow = ARROWS[goal]
    if across := result.across[name] if name in scaled_outcomes(result) else None:
        baseline, *others = across.arms
        samples = {arm: np.concatenate(scores) for arm, scores in across.arms.items()}
        arrow = ARROWS[goal and ("maximize" if across.sign > 0 else "minimize")]
        effects = {arm: across.difference(arm, baseline) for arm in others}
    elif name in result.unpooled:
        return
    for arm, effect in effects.items():
        colour = arm_colour(result.arms.index(arm))
        if effect.note:
            continue
        if is_shared:
            if (sd := pooled_sd(samples[arm], samples[baseline])) > 0:
                yield _ForestRow(_title(result, name, arm) + arrow, colour, effect, sd)
            continue
        title = result.comparison.arm_name(arm) if result.arms[2:] else _title(result, name)
        yield _ForestRow(title, colour, effect)
        if len(effects) + len(result.by) > _MOST_ROWS_WITH_PARTS:
            continue
        if across:
            yield from _on_each_task(across, arm, baseline)
            continue
        for row in rows_of(result.by, name, arm).to_dict("records"):
            part = Effect(**{key: row[key] for key in (*TESTED, "note")})
            yield _ForestRow(f"at {row['by']} = {row['value']}", _PART, part)


def _on_each_task(across: AcrossTasks, arm: str, baseline: str) -> Iterator[_ForestRow]:
    for task, scores in across.tasks.items():
        (zero, one), raw = across.ends[task], scores.difference(arm, baseline)
        low, high = sorted(end / (one - zero) for end in (raw.ci_low, raw.ci_high))
        own = replace(raw, estimate=raw.estimate / (one - zero), se=raw.se / abs(one - zero))
        yield _ForestRow(f"on {task}", _PART, replace(own, ci_low=low, ci_high=high))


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
    axes = style.placed_axes(figure, _MARGIN, lower + 0.15, _WIDTH - _MARGIN - 0.1, _CURVE)
    below = style.placed_axes(figure, _MARGIN, 0.05, _WIDTH - _MARGIN - 0.1, lower)

    numbers = ordered[["estimate", "ci_low", "ci_high"]].to_numpy().T
    unit = style.drawable_unit(float(np.abs(numbers).max()))
    estimate, low, high = numbers / unit
    places = np.arange(len(ordered))
    axes.axhline(0, color=RULE, lw=1)
    axes.vlines(places, low, high, color=colour, lw=1.2)
    fill = np.where(ordered["p"] < ALPHA, colour, "#ffffff").tolist()
    axes.scatter(places, estimate, s=22, c=fill, edgecolors=colour, zorder=3)
    axes.set_ylabel(f"effect {style.unit_label(unit)}".strip())

    rows, columns = np.nonzero([made for _, made in choices])
    below.hlines(range(len(choices)), -0.5, len(places) - 0.5, color=RULE, lw=0.4, alpha=0.6)
    below.scatter(columns, rows, s=12, color=INK, linewidths=0, zorder=3)
    below.set_ylim(len(choices) - 0.4, -0.6)
    below.set_axis_off()
    for row, (name, _) in enumerate(choices):
        text = wrapped(name, 46).replace("\n", " ")
        text = text if len(text) < 50 else "…" + text[-48:]
        below.text(-0.7, row, text, style.SMALL_TEXT, ha="right", va="center")
    for each in (axes, below):
        each.set_xlim(-0.6, len(places) - 0.4)
        for written in places[ordered["as_written"].to_numpy()]:
            each.axvspan(written - 0.4, written + 0.4, color=RULE, alpha=0.3, lw=0)
    return figure
