"""Stopping a trial whose best so far is behind: cautiously, by the median, or by halving."""

import bisect
import heapq
import itertools
import math
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from analysis.spec import Objective
from sweep.config.policies import Pruning
from sweep.events import Points, Started

if TYPE_CHECKING:
    import optuna

_LEADERS, _FIRST_CHECK = 3, 1 / 9


class _Benchmark(NamedTuple):
    steps: Sequence[int]
    best: Sequence[float]
    """The lowest loss up to each step."""

    def at(self, step: float) -> float:
        """Infinite before its first step."""
        return self.best[count - 1] if (count := bisect.bisect(self.steps, step)) else math.inf


class Pruner(ABC):
    def __init__(self, rule: Pruning, objective: Objective, groups: Mapping[str, str]) -> None:
        """A trial competes only within its group. `groups` names that for each trial's key."""
        self.curve = objective.metric
        self._rule = rule
        self._objective = objective
        self._groups = groups
        self._points: defaultdict[str, dict[int, float]] = defaultdict(dict)
        self._last: dict[str, tuple[int, float]] = {}
        """Each trial's highest step, and its lowest loss."""
        self._finished: defaultdict[str, list[_Benchmark]] = defaultdict(list)

    def add(self, key: str, step: int, value: float) -> None:
        loss = self._loss(self._points[key].setdefault(step, value))
        highest, lowest = self._last.get(key, (step, loss))
        self._last[key] = max(highest, step), min(lowest, loss)

    def forget(self, key: str) -> None:
        self._points.pop(key, None)
        self._last.pop(key, None)

    def observe(self, event: Started | Points) -> None:
        is_afresh = isinstance(event, Started) and not event.resumes
        if is_afresh or (isinstance(event, Points) and self.curve in (event.withdrawn or ())):
            self.forget(event.trial)  # or else its old points might condemn it
        for step, _, values in event.points if isinstance(event, Points) else ():
            if self.curve in values:
                self.add(event.trial, step, values[self.curve])

    def latest(self, key: str) -> tuple[int, float] | None:
        """Its last step, and its loss there."""
        point = max(self._points[key].items(), default=None)
        return point and (point[0], self._loss(point[1]))

    def finish(self, key: str) -> None:
        if self._points.get(key):
            self._finished[self._groups[key]].append(self._so_far(key))
            del self._points[key]

    def _so_far(self, key: str) -> _Benchmark:
        steps = array("q", sorted(points := self._points[key]))
        best = itertools.accumulate((self._loss(points[step]) for step in steps), min)
        return _Benchmark(steps, array("d", best))

    def standing(self, key: str) -> float | None:
        """The share of the finished trials that were ahead of it at its last step."""
        if key not in self._last or not (finished := self._finished[self._groups[key]]):
            return None
        step, loss = self._last[key]
        return sum(other.at(step) < loss for other in finished) / len(finished)

    def watched(self, key: str) -> tuple[str, int] | None:
        """The curve and the first step at which this trial can be pruned, if it can be by now."""
        has_rivals = len(self._finished[self._groups[key]]) >= self._rule.after
        return (self.curve, self._rule.warmup) if has_rivals else None

    def should_stop(self, key: str) -> bool:
        finished = self._finished[self._groups[key]]
        if key not in self._last or (step := self._last[key][0]) < self._rule.warmup:
            return False
        if finished and all(other.steps[-1] <= step for other in finished):
            return False  # it is as good as done, so stopping it would save nothing
        return self._is_behind(key, *self._last[key])

    @abstractmethod
    def _is_behind(self, key: str, step: int, loss: float) -> bool: ...

    def _loss(self, value: float) -> float:
        return math.inf if math.isnan(value) else self._objective.loss(value)


class Cautious(Pruner):
    """Behind where each of the best finished trials was, so a slow start like theirs is safe."""

    def _is_behind(self, key: str, step: int, loss: float) -> bool:
        finished = self._finished[self._groups[key]]
        if len(finished) < self._rule.after:
            return False
        leaders = heapq.nsmallest(_LEADERS, finished, key=lambda other: other.best[-1])
        length = max(other.steps[-1] for other in leaders)
        return step >= _FIRST_CHECK * length and loss > max(other.at(step) for other in leaders)


class Median(Pruner):
    def _is_behind(self, key: str, step: int, loss: float) -> bool:
        finished = self._finished[self._groups[key]]
        rivals = sorted(other.at(step) for other in finished if other.steps[0] <= step)
        return len(rivals) >= self._rule.after and loss > _quantile(rivals, self._rule.keep)


class Halving(Pruner):
    """Optuna's asynchronous successive halving. Rung n is at `factor`ⁿ times the first's step."""

    def __init__(self, rule: Pruning, objective: Objective, groups: Mapping[str, str]) -> None:
        super().__init__(rule, objective, groups)
        self._first: defaultdict[str, int] = defaultdict(lambda: rule.warmup)
        """The step of each group's first rung."""
        self._losses: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        """By group and trial, at each rung that it has reached."""
        self._studies: dict[str, tuple[optuna.Study, dict[str, optuna.Trial]]] = {}
        self._behind: set[str] = set()

    def add(self, key: str, step: int, value: float) -> None:
        super().add(key, step, value)
        others = self._losses[group := self._groups[key]]
        first = self._first[group] = self._first[group] or max(step, 0)
        losses, factor = others.setdefault(key, []), self._rule.factor
        while 0 < first * factor ** (rung := len(losses)) <= step and key not in self._behind:
            rivals = sum(len(other) > rung for other in others.values())
            if self._report(group, key, rung, self._last[key][1]) and rivals >= self._rule.after:
                self._behind.add(key)
            losses.append(self._last[key][1])

    def forget(self, key: str) -> None:
        super().forget(key)
        self._behind.discard(key)
        if self._losses[self._groups[key]].pop(key, None):
            self._studies.pop(self._groups[key], None)  # Optuna cannot take a value back

    def watched(self, key: str) -> tuple[str, int] | None:
        return self.curve, max(self._first[self._groups[key]], 1)

    def _is_behind(self, key: str, step: int, loss: float) -> bool:
        return key in self._behind

    def _report(self, group: str, key: str, rung: int, loss: float) -> bool:
        from optuna.pruners import SuccessiveHalvingPruner  # Optuna loads slowly

        from sweep.scheduler.search import new_study

        if group not in self._studies:
            pruner = SuccessiveHalvingPruner(min_resource=1, reduction_factor=self._rule.factor)
            self._studies[group] = new_study(pruner=pruner), {}
            for other, losses in self._losses[group].items():
                for earlier in enumerate(losses):
                    self._report(group, other, *earlier)
        study, trials = self._studies[group]
        trial = trials[key] = trials.get(key) or study.ask()
        trial.report(loss, self._rule.factor**rung)
        return trial.should_prune()


def _quantile(ordered: list[float], share: float) -> float:
    below, part = divmod(share * (len(ordered) - 1), 1)
    low = ordered[int(below)]
    return (1 - part) * low + part * ordered[int(below) + 1] if part else low
