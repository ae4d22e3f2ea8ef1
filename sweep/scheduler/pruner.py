"""The median rule: stop a trial whose best so far is behind that of most finished trials."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from analysis.spec import Objective
from sweep.config.schema import Pruning


class _Benchmark(NamedTuple):
    steps: list[int]
    best: list[float]
    """The lowest loss up to each step."""


class Pruner:
    def __init__(self, rule: Pruning, objective: Objective, groups: Mapping[str, str]) -> None:
        """A trial competes only within its group. `groups` names that for each trial's key."""
        self.curve = rule.curve or objective.metric
        self.warmup = rule.warmup
        self._rule = rule
        self._objective = objective
        self._groups = groups
        self._points: defaultdict[str, dict[int, float]] = defaultdict(dict)
        self._finished: defaultdict[str, list[_Benchmark]] = defaultdict(list)

    def add(self, key: str, step: int, value: float) -> None:
        self._points[key].setdefault(step, value)

    def forget(self, key: str) -> None:
        self._points.pop(key, None)

    def latest(self, key: str) -> tuple[int, float] | None:
        return max(self._points[key].items(), default=None)

    def finish(self, key: str) -> None:
        if points := self._points.pop(key, None):
            steps = sorted(points)
            best = itertools.accumulate((self._loss(points[step]) for step in steps), min)
            self._finished[self._groups[key]].append(_Benchmark(steps, list(best)))

    def has_rivals(self, key: str) -> bool:
        return len(self._finished[self._groups[key]]) >= self._rule.after

    def should_stop(self, key: str) -> bool:
        points, finished = self._points[key], self._finished[self._groups[key]]
        if not points or (step := max(points)) < self.warmup:
            return False
        if all(other.steps[-1] <= step for other in finished):
            return False  # it is as good as done, so stopping it would save nothing
        reached = ((other, bisect.bisect_right(other.steps, step)) for other in finished)
        rivals = sorted(other.best[count - 1] for other, count in reached if count)
        if len(rivals) < self._rule.after:
            return False
        return min(map(self._loss, points.values())) > _quantile(rivals, self._rule.keep)

    def _loss(self, value: float) -> float:
        return math.inf if math.isnan(value) else self._objective.loss(value)


def _quantile(ordered: list[float], share: float) -> float:
    below, part = divmod(share * (len(ordered) - 1), 1)
    low = ordered[int(below)]
    return (1 - part) * low + part * ordered[int(below) + 1] if part else low
