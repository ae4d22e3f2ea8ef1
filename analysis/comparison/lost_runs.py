"""Runs that ended without a value. Leaving them out flatters the arm that loses more."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.comparison.interim_effects import verdict
from analysis.comparison.pairing import group_numbers
from analysis.comparison.regression import Effect, Fit
from analysis.runs.columns import Column
from analysis.runs.statuses import UNKNOWN
from analysis.spec import Goal

if TYPE_CHECKING:
    from analysis.comparison import Comparison


def lost_runs(comparison: "Comparison", name: str) -> Mask:
    """A confirming run outside `keep` is one too, since its setting was chosen to stay within."""
    status, has_value = comparison.origin.status, np.isfinite(comparison.columns[name].numbers)
    is_filtered = comparison.kept.filtered | comparison.usable[name].filtered
    has_failed = np.array(
        [s in ("failed", "pruned") or s.startswith(UNKNOWN) for s in status], bool
    )
    lost = has_failed | ((status == "finished") & ~has_value & ~is_filtered)
    lost |= comparison.kept.filtered & comparison.is_confirmed
    return np.asarray(lost & comparison.planned & comparison.asked_about)


def at_worst(comparison: "Comparison", name: str) -> Iterator[tuple[Goal, Fit]]:
    """With each lost run scored as the worst of its task. Without a goal, either end may be."""
    outcome, lost = comparison.spec.outcomes[name], comparison.lost[name]
    usable, column = comparison.usable[name].kept, comparison.columns[name]
    if not (lost.any() and comparison.fits[name].weights):
        return
    values = pd.Series(column.numbers).where((usable | lost) & np.isfinite(column.numbers))
    tasks = [comparison.columns[by] for by in comparison.spec.by]
    task = group_numbers([np.full(len(values), ""), *(c.labels for c in tasks if c.categorical)])
    controls = {each: _filled(comparison.columns[each], usable) for each in outcome.controls}
    goals: list[Goal] = [outcome.goal] if outcome.goal else ["minimize", "maximize"]
    for goal in goals:
        sign = -1 if goal == "minimize" else 1
        worst = sign * (sign * values).groupby(task).transform("min").fillna((sign * values).min())
        scored = replace(column, numbers=np.where(lost, worst, column.numbers))
        filled = replace(comparison, columns={**comparison.columns, **controls, name: scored})
        used = (usable | lost) & np.isin(comparison.factor.labels, comparison.arms)
        yield goal, Fit(filled.sample(name, outcome, used), comparison.arms)


def _filled(control: Column, usable: Mask) -> Column:
    """A lost run may lack a control too, and gets a typical value."""
    if control.categorical:
        usual = pd.Series(control.labels[usable]).mode()[0]
        return replace(control, labels=np.where(control.labels == "", usual, control.labels))
    middle = np.median(control.numbers[usable])
    return replace(control, numbers=np.where(np.isfinite(control.numbers), control.numbers, middle))


def allowing_for(
    effect: Effect,
    worst_cases: Iterable[tuple[Goal, Effect]],
    have_lost: tuple[bool, bool],
    margin: float | None = None,
) -> Effect:
    """Widened to cover each case in which its verdict does not hold.

    `have_lost` is for the arm and the baseline. One that is behind is no less so for its losses.
    """
    claim, (ours, theirs) = verdict(effect, margin, None), have_lost
    matter = {"better": ours, "worse": theirs, "equivalent": ours or theirs, None: False}
    for goal, case in worst_cases if claim else ():
        holds = case.note or verdict(case, margin, None) == claim
        if not holds and matter[verdict(effect, margin, goal)]:
            effect = replace(
                effect,
                ci_low=min(effect.ci_low, case.ci_low),
                ci_high=max(effect.ci_high, case.ci_high),
                p=max(effect.p, case.p) if effect.estimate * case.estimate > 0 else 1.0,
                is_widened=True,
            )
    return effect
