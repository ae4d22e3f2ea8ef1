"""The outcomes against the parameters: the best runs, and the means at each value."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Labels
from analysis.best_step import PREFIX
from analysis.comparison import Comparison
from analysis.comparison.cells import cell_columns, cells_of, groups_by, tuned_parameters
from analysis.comparison.effects import result_table
from analysis.comparison.levels import value_groups
from analysis.comparison.pairing import group_numbers
from analysis.comparison.selection import UNFINISHED
from analysis.estimators.effect_sizes import mean_and_sd
from analysis.goals import guess_goal
from analysis.ranking import Run, Setting, folds_among, ranked
from analysis.runs.columns import find_column, names_of_column, read_column
from analysis.runs.long_tables import is_duration
from analysis.runs.statuses import ENDED
from analysis.spec import Goal

_MOST_REPEATS = 100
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
    rule = comparison.design.best_step
    if rule and find_column(comparison.runs, name := PREFIX + rule.metric) is not None:
        return Ranking(name, rule.goal, is_assumed=False)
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


def runs_to_rank(comparison: Comparison, outcome: str) -> list[Run[int]]:
    """Each by its place in the table, with the number of its cell as its group."""
    runs, design, origin = comparison.runs, comparison.design, comparison.origin
    groups = groups_by(comparison, cell_columns(comparison))
    tuned = [column.labels for column in tuned_parameters(comparison, groups)]
    is_known = origin.knows_parameters or (tuned and design.average_over)
    cell = np.full(len(runs), -1)
    for number, each in enumerate(cells_of(comparison, groups, comparison.asked_about)):
        cell[each.runs] = number
    if not is_known:
        tuned = [np.arange(len(runs)).astype(object)]  # a guess may have missed what differs
    elif design.average_over and not design.grid:
        repeats = group_numbers([read_column(runs, name).labels for name in design.average_over])
        tuned = _without_names_of_repeats([cell.astype(object), *tuned], repeats)
    setting = group_numbers([cell.astype(object), *tuned])
    names = design.average_over if design.grid else folds_among(design.average_over)
    repeat = group_numbers([np.full(len(runs), ""), *(read_column(runs, n).labels for n in names)])
    if names != design.average_over:  # whose settings need not share seeds, only have as many
        numbers = pd.Series(repeat).groupby([setting, repeat]).cumcount().to_numpy()
        repeat = repeat * len(runs) + numbers
    values = read_column(runs, outcome).numbers
    scores = values.astype(object)
    scores[~(comparison.kept.kept & np.isfinite(values))] = None
    columns = (cell, setting, repeat, scores, np.isin(origin.status, ENDED))
    rows = np.flatnonzero((cell >= 0) & np.isin(origin.status, [*ENDED, *UNFINISHED]))
    return list(map(Run, rows.tolist(), *(column[rows].tolist() for column in columns)))


def _without_names_of_repeats(columns: list[Labels], repeats: Clusters) -> list[Labels]:
    """One that is never equal in two repeats, such as a run's folder, tells no settings apart.

    That holds only if every combination of the others then has every repeat once.
    """
    rest = [c for c in columns if len({*zip(c, repeats, strict=True)}) > len({*c})]
    sizes = (
        pd.crosstab(group_numbers(rest), repeats)
        if rest and repeats.max() < _MOST_REPEATS
        else None
    )
    return (
        rest
        if sizes is not None and min(sizes.shape) > 1 and (sizes == 1).all(axis=None)
        else columns
    )


def ranked_settings(comparison: Comparison) -> list[Setting[int]]:
    """Without a goal, the lowest first."""
    by = ranking(comparison)
    return ranked(runs_to_rank(comparison, by.outcome), by.goal) if by else []


def best_table(comparison: Comparison, settings: Iterable[Setting[int]]) -> pd.DataFrame:
    if (by := ranking(comparison)) is None:
        return pd.DataFrame()
    column = read_column(comparison.runs, by.outcome)
    rows = np.array([row for setting in settings for row in setting.scores], dtype=int)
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
