"""The outcomes against the parameters: the best runs, and the means at each value."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Clusters
from analysis.comparison import Comparison
from analysis.comparison.effects import result_table
from analysis.comparison.levels import value_groups
from analysis.estimators.effect_sizes import mean_and_sd
from analysis.runs.columns import find_column, names_of_column, read_column
from analysis.runs.goals import guess_goal
from analysis.runs.long_tables import is_duration
from analysis.spec import Goal

_MARGINAL_COLUMNS = ("outcome", "parameter", "value", "level", "n", "mean", "se")


class Ranking(NamedTuple):
    outcome: str
    goal: Goal | None
    is_assumed: bool


def ranking(comparison: Comparison) -> Ranking | None:
    """By the objective, else by the first outcome that has a goal, else by the only candidate."""
    outcomes, objective = comparison.spec.outcomes, comparison.design.objective
    if objective and find_column(comparison.runs, objective.metric) is not None:
        same = names_of_column(comparison.runs, objective.metric, outcomes) or [objective.metric]
        return Ranking(same[0], objective.goal, is_assumed=False)
    for name, outcome in outcomes.items():
        if outcome.goal:
            return Ranking(name, outcome.goal, is_assumed=False)
    names = candidates(comparison)
    return Ranking(names[0], guess_goal(names[0]), True) if len(names) == 1 else None


def candidates(comparison: Comparison) -> list[str]:
    """What the runs could be ranked by: the first outcome that was named, or else any result."""
    names = list(comparison.spec.outcomes)
    if comparison.has_named_outcomes:
        return names[:1]
    if comparison.origin.has_optunas_runs and "value" in names:
        return ["value"]
    return [name for name in names if not is_duration(name)] or names


def best_rows(comparison: Comparison, by: Ranking) -> Clusters:
    """The places of the kept runs in the table, best first. Without a goal, lowest first."""
    values = read_column(comparison.runs, by.outcome).numbers
    rows = np.flatnonzero(comparison.kept.kept & np.isfinite(values))
    return rows[np.argsort(values[rows] * (-1 if by.goal == "maximize" else 1), kind="stable")]


def best_table(comparison: Comparison) -> pd.DataFrame:
    if (by := ranking(comparison)) is None:
        return pd.DataFrame()
    column, rows = read_column(comparison.runs, by.outcome), best_rows(comparison, by)
    values, keys = column.numbers, column.keys
    table: dict[str, Any] = {"row": rows + 1} if keys is None else {"trial": keys.to_numpy()[rows]}
    table[by.outcome] = values[rows]
    table |= {c.name: c.values[rows] for c in comparison.varying_parameters(with_factor=True)}
    table |= {name: comparison.columns[name].numbers[rows] for name in comparison.spec.outcomes}
    return pd.DataFrame(table).infer_objects()


def marginal_table(comparison: Comparison) -> pd.DataFrame:
    columns = [] if comparison.has_many_arms else comparison.varying_parameters(with_factor=False)
    groups = [
        (column.name, value, runs)
        for column in columns
        for value, runs in value_groups(column, comparison.kept.kept).items()
    ]
    rows: list[dict[str, Any]] = []
    for name, fit in comparison.fits.items():
        sample = fit.sample
        arms = [(level, sample.arm == arm) for arm, level in comparison.levels.items()]
        for parameter, value, runs in groups:
            for level, members in arms:
                if count := len(found := sample.outcome[members & runs[sample.rows]]):
                    mean, sd = mean_and_sd(found)
                    cells = (name, parameter, value, level, count, mean, sd / math.sqrt(count))
                    rows.append(dict(zip(_MARGINAL_COLUMNS, cells, strict=True)))
    return result_table(rows, _MARGINAL_COLUMNS)
