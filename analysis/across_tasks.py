"""Each arm's scores over several tasks, once every task is on the same scale."""

import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from analysis.arrays import Floats
from analysis.best_step import curve_name
from analysis.comparison import Comparison
from analysis.comparison.effects import result_table
from analysis.comparison.regression import ALPHA, Effect
from analysis.errors import InputError
from analysis.estimators import aggregates
from analysis.estimators.aggregates import Arm
from analysis.scores import Scores, allowing_for_looks, can_test, has_controls, scores_on, tasks_of
from analysis.wording import counted, listed

STATISTICS = ("iqm", "mean", "rank")
_UNLIKE = 3
_MOST_HELD_EQUAL = 200
_MOST_DRAWN, _FEWEST_RESAMPLES = 2_000_000, 200


@dataclass(frozen=True, eq=False)
class AcrossTasks:
    """One outcome, on the tasks that every arm has."""

    comparison: Comparison
    name: str
    tasks: Mapping[str, Scores]

    @property
    def has_given_scale(self) -> bool:
        return _has_given_scale(self.comparison, self.name)

    @cached_property
    def ends(self) -> dict[str, tuple[float, float]]:
        """Each task's scores that count as 0 and 1. If its runs are all equal, they get 0.5."""
        if self.has_given_scale:
            return {task: self.comparison.spec.scale_of(task) for task in self.tasks}
        runs = {t: np.concatenate([*each.arms.values()]) for t, each in self.tasks.items()}
        ends = {task: (float(each.min()), float(each.max())) for task, each in runs.items()}
        return {
            t: (a, b) if a < b else (a - (w := abs(a) or 1), a + w) for t, (a, b) in ends.items()
        }

    def scaled(self, task: str, values: Floats) -> Floats:
        zero, one = self.ends[task]
        return (values / 2 - zero / 2) / (one / 2 - zero / 2)

    @cached_property
    def arms(self) -> dict[str, Arm]:
        names = next(iter(self.tasks.values())).arms
        return {
            arm: [self.scaled(task, each.arms[arm]) for task, each in self.tasks.items()]
            for arm in self.comparison.arms
            if arm in names
        }

    @property
    def sign(self) -> int:
        """-1 if a lower scaled score is better."""
        zero, one = next(iter(self.ends.values()))
        is_minimized = self.comparison.spec.outcomes[self.name].goal == "minimize"
        return -1 if is_minimized == (zero < one) else 1

    def wins(self, arm: str) -> int:
        return sum(task.leaders == [arm] for task in self.tasks.values())

    @cached_property
    def _estimates(self) -> dict[str, dict[str, Floats]]:
        return self._statistics(self.arms)

    @cached_property
    def _resamples(self) -> dict[str, dict[str, Floats]]:
        """Empty if nothing may be tested, or an arm has one run on a task."""
        spec, sizes = self.comparison.spec, [len(t) for arm in self.arms.values() for t in arm]
        if not (spec.resamples and min(sizes) > 1 and can_test(self.comparison, self.name)):
            return {}
        count = min(spec.resamples, max(_MOST_DRAWN // sum(sizes), _FEWEST_RESAMPLES))
        drawn = {}
        for arm, scores in self.arms.items():
            pairs = (zlib.crc32(task.clusters[arm].tobytes()) for task in self.tasks.values())
            drawn[arm] = aggregates.resampled(scores, [(spec.seed, key) for key in pairs], count)
        return self._statistics(drawn)

    def _statistics(self, arms: Mapping[str, Arm]) -> dict[str, dict[str, Floats]]:
        ranks = aggregates.mean_ranks([[self.sign * t for t in arm] for arm in arms.values()])
        return {
            name: {
                "iqm": aggregates.interquartile_mean(arm),
                "mean": aggregates.task_means(arm).mean(axis=-1),
                "rank": rank,
            }
            for (name, arm), rank in zip(arms.items(), ranks, strict=True)
        }

    def estimate(self, arm: str, statistic: str) -> tuple[float, float, float]:
        """With the ends of its 95% interval, which may be NaN."""
        value = float(self._estimates[arm][statistic])
        if not self._resamples:
            return value, math.nan, math.nan
        found = self._tested(value, self._resamples[arm][statistic], {arm: 1})
        least, most = (1, len(self.arms)) if statistic == "rank" else (-math.inf, math.inf)
        return value, max(found.ci_low, least), min(found.ci_high, most)

    def difference(self, arm: str, other: str) -> Effect:
        """Of the interquartile means."""
        value = float(self._estimates[arm]["iqm"] - self._estimates[other]["iqm"])
        if not self._resamples or has_controls(self.comparison, self.name):
            return Effect(value, note=self._why_untested)
        drawn = self._resamples[arm]["iqm"] - self._resamples[other]["iqm"]
        if not (effect := self._tested(value, drawn, {arm: 1, other: -1})).se > 1e-12:
            return Effect(value, note="it does not vary between runs")
        return allowing_for_looks(self.comparison, self.name, effect)

    @property
    def _why_untested(self) -> str:
        if has_controls(self.comparison, self.name):
            return "scaled scores allow for no controls"
        if min(len(task) for arm in self.arms.values() for task in arm) == 1:
            return "an arm has only one run on a task"
        if can_test(self.comparison, self.name):
            return "`resamples` is 0"
        if self.comparison.has_many_arms:
            return "there are too many arms"
        return "the runs are near-copies" if self.comparison.copies else "lost runs need a `goal`"

    def _tested(self, value: float, drawn: Floats, signs: Mapping[str, int]) -> Effect:
        """By t and the bootstrap's error, since its percentiles are too close with few runs."""
        pairing = self.comparison.pairing
        parts: dict[bytes, Floats] = {}  # Scores that are resampled together vary as their sum.
        for arm, sign in signs.items():
            for task, scores in zip(self.tasks.values(), self.arms[arm], strict=True):
                key = task.clusters[arm].tobytes()
                parts[key] = parts.get(key, 0) + sign * scores
        se = float(drawn.std()) * math.sqrt(pairing.inflation if pairing else 1)
        df = aggregates.degrees_of_freedom([*parts.values()])
        half = float(special.stdtrit(df, 1 - ALPHA / 2)) * se
        p = float(2 * special.stdtr(df, -abs(value) / se)) if se else math.nan
        return Effect(value, se, value - half, value + half, p, df)

    @property
    def leader(self) -> str:
        return max(self.arms, key=lambda arm: self.sign * float(self._estimates[arm]["iqm"]))

    def not_clearly_worse(self) -> set[str]:
        """As for one task, by the interquartile mean."""
        effects = {arm: self.difference(arm, self.leader) for arm in self.arms}
        is_untested = any(effect.note and effect.estimate for effect in effects.values())
        if is_untested or not (self._resamples and self.comparison.spec.outcomes[self.name].goal):
            return set()
        return {arm for arm, effect in effects.items() if not effect.p < ALPHA}


def _has_given_scale(comparison: Comparison, name: str) -> bool:
    """`scale` is for the first outcome, and for any other from the same curve."""
    spec = comparison.spec
    return bool(spec.scale) and curve_name(name) == curve_name(next(iter(spec.outcomes)))


def why_not_pooled(name: str, tasks: Mapping[str, Scores]) -> str:
    """Why a mean of raw scores over the tasks is no answer, if it is not."""
    if len(tasks) < 2:
        return ""
    comparison = next(iter(tasks.values())).comparison
    sizes = [max(np.abs(own).max() for own in task.arms.values()) for task in tasks.values()]
    if _has_given_scale(comparison, name) or max(sizes) / _UNLIKE > min(sizes):
        return "The tasks differ in scale"
    return "Pooling the tasks would change the verdict" * _pooling_decides(comparison, name)


def _pooling_decides(comparison: Comparison, name: str) -> bool:
    """As when an arm has fewer runs on a hard task, or the tasks' levels drown an unpaired test."""
    task = np.full(len(comparison.runs), "", dtype=object)
    for key, group in tasks_of(comparison).items():
        task[group.runs] = key
    pooled = comparison.fits[name]
    own = task[pooled.sample.rows]
    # A task's only run says nothing of the arms, and would spoil the errors.
    sample = pooled.sample.only(pd.Series(own).duplicated(keep=False).to_numpy())
    if not pooled.weights or len(set(own)) > _MOST_HELD_EQUAL:
        return False
    held = pooled.refit(replace(sample, controls={**sample.controls, "": task[sample.rows]}))
    for arm in pooled.weights.keys() & held.weights.keys():
        one, other = effects = pooled.leading(arm), held.leading(arm)
        verdicts = {np.sign(each.estimate) * (each.p < ALPHA) for each in effects}
        # A p that only just crosses 0.05 is the same finding.
        if len(verdicts) > 1 and abs(one.estimate / one.se - other.estimate / other.se) > 1:
            return True
    return False


def task_scores(comparison: Comparison) -> dict[str, dict[str, Scores]]:
    """For each outcome, the tasks that have a score. None where a search favoured some runs."""
    if len(comparison.arms) < 2 or comparison.favouring:
        return {}
    tasks = tasks_of(comparison)
    found = {
        name: {task: scores_on(comparison, name, group.runs) for task, group in tasks.items()}
        for name in comparison.spec.outcomes
    }
    found = {name: {t: s for t, s in each.items() if s.arms} for name, each in found.items()}
    return {name: each for name, each in found.items() if each}


def check_scale(comparison: Comparison) -> None:
    for task in tasks_of(comparison) if comparison.spec.scale else ():
        try:
            comparison.spec.scale_of(task)
        except ValueError as error:
            raise InputError(f"analysis.scale: {error}") from None


def across_tasks(scores: Mapping[str, Mapping[str, Scores]]) -> dict[str, AcrossTasks]:
    """For each outcome on which two or more arms share two or more tasks."""
    found = {}
    for name, tasks in scores.items():
        arms = {arm for task in tasks.values() for arm in task.arms}
        whole = {task: each for task, each in tasks.items() if len(each.arms) == len(arms)}
        if len(whole) > 1 and len(arms) > 1:
            found[name] = AcrossTasks(next(iter(whole.values())).comparison, name, whole)
    return found


def lacking_tasks(scores: Mapping[str, Mapping[str, Scores]]) -> Iterator[str]:
    """A warning for the first outcome on which an arm lacks a task."""
    for tasks in scores.values():
        comparison = next(iter(tasks.values())).comparison
        gaps = [
            f"{comparison.arm_name(arm)} has no run on {listed(absent)}"
            for arm in comparison.arms
            if 0 < len(absent := [t for t in tasks if arm not in tasks[t].arms]) < len(tasks)
        ]
        if gaps:
            yield (
                f"{listed(gaps)}. Scores across tasks use only the tasks that every arm has, and "
                "need two. Add the runs, or leave the arm out with `keep`."
            )
            return


def without_task(comparison: Comparison) -> Iterator[str]:
    placed = np.any([group.runs for group in tasks_of(comparison).values()], axis=0)
    if count := int((comparison.kept.kept & ~placed).sum()):
        yield (
            f"{listed(comparison.spec.by)} is empty for {counted(count, 'run')}, which the main "
            "table and the scores across tasks leave out."
        )


def aggregate_table(across: Mapping[str, AcrossTasks]) -> pd.DataFrame:
    columns = ("outcome", "level", "statistic", "estimate", "low", "high")
    rows = [
        (name, each.comparison.levels[arm], statistic, *each.estimate(arm, statistic))
        for name, each in across.items()
        for arm in each.arms
        for statistic in STATISTICS
    ]
    return result_table([dict(zip(columns, row, strict=True)) for row in rows], columns)
