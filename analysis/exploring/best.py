"""The runs in order of merit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.comparing.goals import guess_goal
from analysis.comparing.inputs import Inputs
from analysis.exploring.parameters import varying_parameters
from analysis.runs.columns import read_column
from analysis.runs.names import find_column
from analysis.spec import Goal


class Ranking(NamedTuple):
    outcome: str
    goal: Goal
    is_assumed: bool


def ranking(inputs: Inputs) -> Ranking | None:
    """By the objective, else by the first outcome that has a goal, else by the first."""
    outcomes, objective = inputs.spec.outcomes, inputs.design.objective
    if objective and (place := find_column(inputs.runs, objective.metric)) is not None:
        same = (name for name in outcomes if find_column(inputs.runs, name) == place)
        return Ranking(next(same, objective.metric), objective.goal, is_assumed=False)
    for name, outcome in outcomes.items():
        if outcome.goal:
            return Ranking(name, outcome.goal, is_assumed=False)
    first = next(iter(outcomes), None)
    return None if first is None else Ranking(first, guess_goal(first) or "minimize", True)


def best_table(inputs: Inputs) -> pd.DataFrame:
    if (by := ranking(inputs)) is None:
        return pd.DataFrame()
    column = read_column(inputs.runs, by.outcome)
    values, keys = column.numbers, column.keys
    rows = np.flatnonzero(inputs.kept.kept & np.isfinite(values))
    rows = rows[np.argsort(values[rows] * (1 if by.goal == "minimize" else -1), kind="stable")]
    table: dict[str, Any] = {"row": rows + 1} if keys is None else {"trial": keys.to_numpy()[rows]}
    table[by.outcome] = values[rows]
    table |= {c.name: c.values[rows] for c in varying_parameters(inputs, with_factor=True)}
    table |= {name: inputs.columns[name].numbers[rows] for name in inputs.spec.outcomes}
    return pd.DataFrame(table).infer_objects()
