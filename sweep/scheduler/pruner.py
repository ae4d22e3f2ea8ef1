"""The median rule: stop a trial whose best so far is behind that of most finished trials."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from analysis.spec import Objective
from sweep.config.schema import Pruning
from sweep.store.state import Event


class _Benchmark(NamedTuple):
    steps: list[int]
    best: list[float]
    """The lowest loss up to each step."""


class Pruner:
    def __init__(self, rule: Pruning, objective: Objective, groups: Mapping[str, str]) -> None:
        """A trial competes only within its group. `groups` names that for each trial's key."""
        self.curve = rule.curve or objective.metric
        self._rule = rule
        self._objective = objective
        self._groups = groups
        self._points: defaultdict[str, dict[int, float]] = defaultdict(dict)
        self._finished: defaultdict[str, list[_Benchmark]] = defaultdict(list)

    def add(self, key: str, step: int, value: float) -> None:
        self._points[key].setdefault(step, value)

    def observe(self, event: Event) -> None:
        """A `started` or `points` event."""
        is_afresh = event["event"] == "started" and not event["resumes"]
        if is_afresh or self.curve in event.get("withdrawn", ()):
            self._points.pop(event["trial"], None)  # or else its old points might condemn it
        for step, _, values in event.get("points", ()):
            if self.curve in values:
                self.add(event["trial"], step, values[self.curve])

    def latest(self, key: str) -> tuple[int, float] | None:
        return max(self._points[key].items(), default=None)

    def finish(self, key: str) -> None:
        if points := self._points.pop(key, None):
            steps = sorted(points)
            best = itertools.accumulate((self._loss(points[step]) for step in steps), min)
            self._finished[self._groups[key]].append(_Benchmark(steps, list(best)))

    def watched(self, key: str) -> tuple[str, int] | None:
        """The curve and the first step at which this trial can be pruned, if it can be by now."""
        has_rivals = len(self._finished[self._groups[key]]) >= self._rule.after
        return (self.curve, self._rule.warmup) if has_rivals else None

    def should_stop(self, key: str) -> bool:
        points, finished = self._points[key], self._finished[self._groups[key]]
        if not points or (step := max(points)) < self._rule.warmup:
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
