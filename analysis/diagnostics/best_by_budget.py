"""How the best score of each arm grows with the number of trials."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Floats, Labels
from analysis.comparison import Comparison
from analysis.comparison.cells import (
    Cell,
    Group,
    cell_columns,
    cells_of,
    groups_by,
    has_drawn_parameters,
    tuned_parameters,
)
from analysis.comparison.pairing import draw_numbers
from analysis.diagnostics.parameters import runs_to_rank
from analysis.estimators.tuning_curve import tuning_curve
from analysis.ranking import Run, ranked
from analysis.runs.columns import Column, find_column, read_column
from analysis.runs.origin import start_order
from analysis.runs.statuses import ENDED
from analysis.spec import Objective

_EVERY_BUDGET = 256
_MOST_LISTED = 12
ONE_SETTING = "the runs repeat one setting"


class Curve(NamedTuple):
    """Without a band, `low` and `high` are NaN and `median` is the best so far."""

    cell: Cell
    budgets: Clusters
    median: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Search:
    """The trials that used up budget, cell by cell. `comparison` has the search runs alone."""

    comparison: Comparison
    objective: Objective

    @cached_property
    def scores(self) -> Floats:
        """Higher is better. A trial that failed, diverged or is outside `keep` has −inf."""
        values = read_column(self.comparison.runs, self.objective.metric).numbers
        is_scored = self.comparison.kept.kept & np.isfinite(values)
        scores = np.where(is_scored, values * self.sign, -np.inf)
        settings = ranked(self._repeated, self.objective.goal)
        for each in settings:
            score = each.mean * self.sign if each.lacking <= settings[0].lacking else -np.inf
            scores[[run.key for run in each.runs]] = score
        return scores

    @cached_property
    def _repeated(self) -> list[Run[int]]:
        """Where settings have repeats, one run of each stands for all, with their mean."""
        has_repeats = self.comparison.design.average_over
        return runs_to_rank(self.comparison, self.objective.metric) if has_repeats else []

    @property
    def sign(self) -> int:
        return 1 if self.objective.goal == "maximize" else -1

    @cached_property
    def groups(self) -> list[Group]:
        return groups_by(self.comparison, cell_columns(self.comparison))

    @cached_property
    def cells(self) -> list[Cell]:
        ended = np.isin(self.comparison.origin.status, ENDED)
        firsts = {run.setting: run.key for run in reversed(self._repeated) if run.has_ended}
        ended &= np.isin(np.arange(len(ended)), list(firsts.values())) if firsts else True
        return list(cells_of(self.comparison, self.groups, ended & self.comparison.asked_about))

    @cached_property
    def parameters(self) -> list[Column]:
        """Those that vary within some cell."""
        return [
            column
            for column in tuned_parameters(self.comparison, self.groups)
            if any(len(set(column.labels[cell.runs])) > 1 for cell in self.cells)
        ]

    @cached_property
    def conditions(self) -> dict[str, Labels]:
        """The columns that decide which range a run had."""
        names = {name for each in self.comparison.design.space for name in each.where}
        return {name: read_column(self.comparison.runs, name).labels for name in names}

    @cached_property
    def why_no_band(self) -> str:
        """Empty if the trials of a cell can be taken as independent random draws."""
        comparison, runs = self.comparison, self.comparison.runs
        design, origin, draws = comparison.design, comparison.origin, draw_numbers(runs)
        if design.adaptive:
            return "the search was adaptive"
        if design.start:
            return "the first settings were given"
        if comparison.origin.is_earlier[comparison.planned].any():
            return "some trials come from an earlier plan"
        if design.sobol:
            return "Sobol's draws are not independent"
        if design.pruning or (origin.status[comparison.planned] == "pruned").any():
            return "trials were pruned"
        if not self.parameters and origin.knows_parameters:
            return ONE_SETTING
        if origin.is_run_table and draws is not None:
            repeats = any(len(set(draws[cell.runs])) < cell.runs.sum() for cell in self.cells)
            is_grid = repeats or (origin.knows_parameters and not has_drawn_parameters(comparison))
            return "the settings come from a grid" * is_grid
        if not self.parameters:
            has_seeds = find_column(runs, "seed") is not None
            return "the runs seem to differ only in their seed" * has_seeds
        is_grid = any(self._is_grid(cell) for cell in self.cells)
        return "the settings seem to come from a grid, or to be repeated" * is_grid

    def _is_grid(self, cell: Cell) -> bool:
        """Most trials repeat a setting, or all combinations of a few round values were run."""
        columns = [column.labels[cell.runs] for column in self.parameters]
        settings, sizes = len(set(zip(*columns, strict=True))), [len(set(c)) for c in columns]
        numbers = np.nan_to_num([column.numbers[cell.runs] for column in self.parameters])
        is_full = 1 < settings == math.prod(sizes) and max(sizes) <= _MOST_LISTED
        is_listed = settings > max(sizes) or all(float(f"{x:.3g}") == x for x in numbers.flat)
        return bool(settings <= cell.runs.sum() / 2 or (is_full and is_listed))

    @cached_property
    def curves(self) -> list[Curve]:
        """None unless arms are compared."""
        if len(self.comparison.arms) < 2 or self.comparison.has_many_arms:
            return []
        order = start_order(self.comparison.runs)
        return [self._curve(c, self.scores[order[c.runs[order]]]) for c in self.cells]

    def _curve(self, cell: Cell, scores: Floats) -> Curve:
        sparse = np.round(2 ** np.arange(8, math.log2(len(scores)), 1 / 8))
        budgets = np.unique([*range(1, _EVERY_BUDGET), *sparse, *self._sizes]).astype(np.intp)
        budgets = budgets[budgets <= len(scores)]
        if self.why_no_band:
            best, none = np.maximum.accumulate(scores)[budgets - 1], np.full(len(budgets), np.nan)
            return Curve(cell, budgets, best * self.sign, none, none)
        return Curve(cell, budgets, *tuning_curve(scores * self.sign, budgets, self.sign < 0))

    @cached_property
    def _sizes(self) -> set[int]:
        return {int(cell.runs.sum()) for cell in self.cells}

    def table(self, rows: list[tuple[Cell, dict[str, Any]]], columns: list[str]) -> pd.DataFrame:
        """With each row's arm first, and the other columns of its cell last."""
        levels, own = self.comparison.levels, ["level", *columns]
        is_compared = self.comparison.spec.compare is not None
        names = list(self.groups[0].values) if self.groups else []
        return pd.DataFrame(
            [
                [levels[cell.arm] if is_compared else None]
                + [row[name] for name in columns]
                + list(cell.group.values.values())
                for cell, row in rows
            ],
            columns=[*own, *(f"params.{name}" if name in own else name for name in names)],
        )


def search_of(comparison: Comparison) -> Search | None:
    """None unless some trial has a value of the objective."""
    searched, objective = comparison.searched, comparison.design.objective
    if objective is None or find_column(searched.runs, objective.metric) is None:
        return None
    search = Search(searched, objective)
    return search if np.isfinite(search.scores).any() else None


def tuning_table(search: Search | None) -> pd.DataFrame:
    columns = ["budget", "median", "low", "high"]
    if search is None:
        return pd.DataFrame(columns=["level", *columns])
    rows = [
        (cell, dict(zip(columns, point, strict=True)))
        for cell, *numbers in search.curves
        for point in zip(*numbers, strict=True)
    ]
    return search.table(rows, columns)
