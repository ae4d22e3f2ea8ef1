"""Curves of unequal lengths, put on common steps so that runs can be summarised."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.errors import InputError
from analysis.result import Analysis
from analysis.runs.columns import read_column

_COLUMNS = ["trial", "name", "step", "value"]
_MOST_STEPS = 120


class Curve(NamedTuple):
    name: str
    steps: Floats
    arms: dict[str, Floats]  # [runs, steps], NaN before a run's first point and after its last


def curves_by_arm(result: Analysis, curves: pd.DataFrame) -> Iterator[Curve]:
    """Each named curve of the kept runs. Points that are not finite numbers are passed over."""
    if curves.empty:
        return
    if missing := [column for column in _COLUMNS if column not in curves]:
        raise InputError(f"curves: there is no column `{missing[0]}`. Give {', '.join(_COLUMNS)}.")
    arm_of = dict(zip(read_column(result.kept, "trial").labels, result.kept_arms, strict=True))
    points = curves[_COLUMNS].assign(
        trial=curves["trial"].astype(str),
        step=pd.to_numeric(curves["step"], errors="coerce").astype(float),
        value=pd.to_numeric(curves["value"], errors="coerce").astype(float),
    )
    finite = np.isfinite(points["step"]) & np.isfinite(points["value"])
    usable = points["trial"].isin(list(arm_of)) & finite
    for name, curve in points[usable].groupby("name", sort=False, observed=True):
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
