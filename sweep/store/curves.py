"""The curves in a journal. The first value for a trial, name and step wins.

But a trial that starts from the beginning with other code, defaults or data is another training.
From the first point at which it disagrees with the old curves, it replaces them. And a trial
that logs another value for a point of its parent's replaces the rest of that curve.
"""

import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sweep.store.state import Event

Point = tuple[str, int, float, float]
"""Name, step, value and time."""
_Place = tuple[str, int]


class _Packed:
    """The points of a trial that has ended, in 32 bytes each. Those of an open one take 250."""

    def __init__(self, points: Iterable[Point]) -> None:
        names, steps, values, times = list(zip(*points, strict=True)) or ((), (), (), ())
        self._names = tuple(map(sys.intern, names))
        self._numbers = array("q", steps), array("d", values), array("d", times)

    def __iter__(self) -> Iterator[Point]:
        return zip(self._names, *self._numbers, strict=True)


class Curves:
    def __init__(self) -> None:
        self._open: dict[str, dict[_Place, Point]] = {}
        self._packed: dict[str, _Packed] = {}
        self._inputs: dict[str, list[Any]] = {}
        self._outdated: dict[str, dict[_Place, None]] = {}
        """Points of other inputs that the trial has not yet logged again, in their order."""
        self._inherited: dict[str, set[_Place]] = {}
        self.revisions: Counter[str] = Counter()
        """How often some of a trial's points were dropped."""

    def apply(self, event: Event) -> None:
        match event["event"]:
            case "points":
                for name, since in event.get("withdrawn", {}).items():
                    self._withdraw(event["trial"], name, since)
                self._add(event["trial"], event["points"])
            case "started":
                trial, inputs = event["trial"], [event[n] for n in ("code", "defaults", "data")]
                if not event["resumes"] and self._inputs.get(trial, inputs) != inputs:
                    self._outdated[trial] = dict.fromkeys(self._opened(trial))
                self._inputs[trial] = inputs
                if "parent" in event:
                    self._inherited[trial] = set(self._opened(trial))
            case "finished":
                self._outdated.pop(event["trial"], None)
                self._inherited.pop(event["trial"], None)
                self._pack(event["trial"])
            case "failed" | "pruned" | "measured" | "remeasured":
                self._pack(event["trial"])

    def of(self, trial: str) -> list[Point]:
        """In the order of the journal, so within a revision a longer list extends a shorter one."""
        return list(self._packed.get(trial) or self._open.get(trial, {}).values())

    def by_trial(self, trials: Iterable[str]) -> Mapping[str, list[Point]]:
        return _Selection(self, trials)

    def _withdraw(self, trial: str, name: str, since: float) -> None:
        known = self._opened(trial)
        for place in [p for p, point in known.items() if p[0] == name and point[3] >= since]:
            del known[place]
            self._outdated.get(trial, {}).pop(place, None)
        self.revisions[trial] += 1

    def _add(self, trial: str, points: list[Any]) -> None:
        known, outdated = self._opened(trial), self._outdated.get(trial, {})
        inherited = self._inherited.get(trial, set())
        for step, time, values in points:
            for name, value in values.items():
                if (place := (name, step)) in outdated:
                    if repr(known[place][2]) == repr(value):  # by repr, for NaN's sake
                        del outdated[place]
                    else:
                        self.revisions[trial] += 1
                        while place in outdated:
                            del known[outdated.popitem()[0]]
                if place in inherited and place in known and repr(known[place][2]) != repr(value):
                    self.revisions[trial] += 1
                    for later in [p for p in inherited if p[0] == name and p[1] >= step]:
                        inherited.remove(later)
                        known.pop(later, None)
                        outdated.pop(later, None)
                known.setdefault(place, (name, step, value, time))

    def _opened(self, trial: str) -> dict[_Place, Point]:
        if trial not in self._open:
            self._open[trial] = {point[:2]: point for point in self._packed.pop(trial, ())}
        return self._open[trial]

    def _pack(self, trial: str) -> None:
        if trial in self._open:
            self._packed[trial] = _Packed(self._open.pop(trial).values())


class _Selection(Mapping[str, list[Point]]):
    """Unpacks one trial at a time."""

    def __init__(self, curves: Curves, trials: Iterable[str]) -> None:
        self._curves = curves
        self._trials = dict.fromkeys(trials)

    def __getitem__(self, trial: str) -> list[Point]:
        if trial not in self._trials:
            raise KeyError(trial)
        return self._curves.of(trial)

    def __iter__(self) -> Iterator[str]:
        return iter(self._trials)

    def __len__(self) -> int:
        return len(self._trials)
