"""The run table: a row for each trial of a plan."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.io.dialects import EARLIER
from sweep.store.curves import Curve
from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import Record

_OWN_COLUMNS = ("trial", "draw", "seed", "status")


def run_table(plan: Plan, records: Mapping[str, Record]) -> pd.DataFrame:
    each = ((trial, records.get(trial.key) or Record()) for trial in plan.trials)
    return trial_table([(trial, record, plan.params_of(trial, record)) for trial, record in each])


def trial_table(rows: Sequence[tuple[PlannedTrial, Record, dict[str, Any]]]) -> pd.DataFrame:
    trials, records, all_params = zip(*rows, strict=True)
    own = [(trial.key, trial.draw, trial.seed, record.status) for trial, record, _ in rows]
    columns = dict(zip(_OWN_COLUMNS, map(list, zip(*own, strict=True)), strict=True))
    if trials[0].stage:
        columns["stage"] = [trial.stage for trial in trials]
    params = _by_name([t.named | own for t, own in zip(trials, all_params, strict=True)])
    results = _by_name([record.all_results for record in records])
    last: dict[str, list[Any]] = {
        "run.seconds": [_seconds(record) for record in records],
        "run.device": [record.device for record in records],
    }
    if any(trial.is_earlier for trial in trials):
        last[EARLIER] = [trial.is_earlier for trial in trials]
    for name in params.keys() & results.keys():
        pairs = zip(params[name], results[name], strict=True)
        if all(result is None or result == param for param, result in pairs):
            del results[name]  # an echo, as of `return {**params, "loss": loss}`
    for prefix, group, other in (("params.", params, results), ("results.", results, params)):
        for name, values in group.items():
            column = prefix + name if name in last else name
            while column in columns or column in other or (column != name and column in group):
                column = prefix + column
            columns[column] = values
    return pd.DataFrame({name: _column(values) for name, values in (columns | last).items()})


def curve_table(curves: Iterable[tuple[str, Mapping[str, Curve]]]) -> pd.DataFrame:
    """By column, since a tuple for each of millions of points would take gigabytes."""
    trials: list[str] = []
    names: list[str] = []
    steps, values = array("q"), array("d")
    for trial, own in curves:
        for name, curve in own.items():
            trials += [trial] * len(curve.steps)
            names += [name] * len(curve.steps)
            steps += curve.steps
            values += curve.values
    numbers = {"step": np.asarray(steps), "value": np.asarray(values)}
    return pd.DataFrame({"trial": trials, "name": names, **numbers}, copy=False)


def _seconds(record: Record) -> float | None:
    has_ended = record.status not in ("pending", "running")
    return round(max(record.seconds, 0.0), 3) if has_ended else None


def _by_name(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _column(values: list[Any]) -> "pd.Series[Any]":
    """The narrowest type that holds every value exactly."""
    kinds = {type(value) for value in values if value is not None}
    has_gaps = any(value is None for value in values)
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    dtype = "object"
    if kinds == {bool}:
        dtype = "boolean" if has_gaps else "bool"
    elif kinds == {int} and largest < 2**63:
        dtype = "Int64" if has_gaps else "int64"
    elif kinds <= {int, float} and largest <= 2**53:
        dtype = "float64"
    elif kinds == {str}:
        dtype = "str"
    return pd.Series(values, dtype=dtype)
