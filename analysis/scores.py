"""An outcome's runs by arm and task, as the main table and the aggregates count them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Floats, Mask
from analysis.comparison import Comparison
from analysis.comparison.cells import Group, groups_by
from analysis.comparison.interim_effects import repeated
from analysis.comparison.regression import ALPHA, Effect, Fit, Sample


def tasks_of(comparison: Comparison) -> dict[str, Group]:
    """Those that `keep` leaves, by name and in the user's order. Without `by`, all runs are one."""
    counted = np.any([comparison.kept.kept, *comparison.lost.values()], axis=0)
    groups = [g for g in groups_by(comparison, comparison.spec.by) if (g.runs & counted).any()]
    if not _is_drawn(comparison, comparison.spec.by):
        groups.sort(key=lambda group: int(group.runs.argmax()))
    return {", ".join(group.values.values()): group for group in groups}


def arms_in_order(comparison: Comparison) -> list[str]:
    """As the grid or the table has them."""
    if _is_drawn(comparison, [comparison.factor.name]):
        return list(comparison.arms)
    return [arm for arm in dict.fromkeys(comparison.factor.labels) if arm in comparison.levels]


def _is_drawn(comparison: Comparison, names: Sequence[str]) -> bool:
    """The order in which values first appear then means nothing."""
    design = comparison.searched.design
    drawn = set(design.parameters) - set(design.grid) if comparison.origin.is_run_table else set()
    numbers = (comparison.columns[n] for n in names if not comparison.columns[n].categorical)
    return bool(drawn & set(names)) or any(len(set(each.labels)) > 12 for each in numbers)


def can_test(comparison: Comparison, name: str) -> bool:
    """Without a goal there is no worst score for a lost run."""
    is_flattered = comparison.lost[name].any() and not comparison.spec.outcomes[name].goal
    return not (comparison.copies or comparison.has_many_arms or is_flattered)


def has_controls(comparison: Comparison, name: str) -> bool:
    """Scores are plain means, whose test would then contradict the one that was asked for."""
    return bool(set(comparison.spec.outcomes[name].controls) - set(comparison.held_equal))


def allowing_for_looks(comparison: Comparison, name: str, effect: Effect) -> Effect:
    rule = comparison.design.stop if name == comparison.stopped_on else None
    return repeated(effect, rule, len(comparison.arms) - 1) if rule else effect


@dataclass(frozen=True, eq=False)
class Scores:
    """One outcome on one task. Runs that the tests cluster, such as a seed's folds, are one."""

    comparison: Comparison
    name: str
    arms: dict[str, Floats]  # only those that have a run
    clusters: dict[str, Clusters]
    lost: set[str]  # the arms whose scores include lost runs, as the worst
    unscored: set[str]  # those that lost every run

    @cached_property
    def leaders(self) -> list[str]:
        """The arms with the best mean, or without a goal the highest."""
        sign = -1 if self.comparison.spec.outcomes[self.name].goal == "minimize" else 1
        means = {arm: sign * scores.mean() for arm, scores in self.arms.items()}
        return [arm for arm in means if np.isclose(means[arm], max(means.values()), 1e-12, 0)]

    def not_clearly_worse(self) -> set[str]:
        """Than the best, by the design's test. Empty unless every arm can be tested."""
        comparison, name = self.comparison, self.name
        has_best = comparison.spec.outcomes[name].goal and len(self.arms) > 1
        if not (has_best and can_test(comparison, name)) or has_controls(comparison, name):
            return set()
        found = set(self.leaders)
        for arm in self.arms.keys() - found - self.unscored:
            if (effect := self.difference(arm, self.leaders[0])).note:
                return set()
            found |= {arm} if effect.p >= ALPHA else set()
        return found - self.unscored

    def difference(self, arm: str, other: str) -> Effect:
        both, pairing = [other, arm], self.comparison.pairing
        scores = np.concatenate([self.arms[each] for each in both])
        labels = np.repeat(np.array(both, dtype=object), [len(self.arms[each]) for each in both])
        sample = Sample(scores, labels, {}, None, np.arange(len(scores)))
        if pairing:
            groups = np.concatenate([self.clusters[each] for each in both])
            sample = replace(sample, groups=groups, inflation=pairing.inflation)
        return allowing_for_looks(self.comparison, self.name, Fit(sample, both).leading(arm))


def scores_on(comparison: Comparison, name: str, task: Mask) -> Scores:
    values, goal = comparison.columns[name].numbers, comparison.spec.outcomes[name].goal
    arm, usable = comparison.factor.labels, comparison.usable[name].kept & task
    lost = (
        comparison.lost[name] & task & np.isin(arm, comparison.arms) & bool(goal and usable.any())
    )
    if lost.any():
        seen = values[(usable | lost) & np.isfinite(values)]
        values = np.where(lost, seen.max() if goal == "minimize" else seen.min(), values)
    rows = np.flatnonzero(usable | lost)
    clusters = comparison.pairing.groups[rows] if comparison.pairing else rows
    means = pd.Series(values[rows]).groupby([arm[rows], clusters]).mean()
    each = {str(key): own.droplevel(0) for key, own in means.groupby(level=0)}
    return Scores(
        comparison,
        name,
        {key: np.asarray(own, np.float64) for key, own in each.items()},
        {key: own.index.to_numpy() for key, own in each.items()},
        set(arm[lost]),
        set(arm[lost]) - set(arm[usable]),
    )
