"""A trial's curves, from its events. The first value for a name and step wins.

But a trial that starts from the beginning with other code, defaults or data is another training.
From the first point at which it disagrees with the old curves, it replaces them. And a trial
that logs another value for a point of its parent's replaces the rest of that curve.
"""

import bisect
import heapq
import itertools
import operator
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from sweep.events import Event, Finished, Points, Row, Started

Point = tuple[str, int, float, float]
"""Name, step, value and time."""

Column: TypeAlias = "array[Any]"
_SURE, _OUTDATED, _INHERITED = range(3)


class Curve(NamedTuple):
    """By column and in the order of the steps, since a tuple for each point takes 7 times more."""

    steps: Column
    values: Column
    times: Column
    numbers: Column
    """They rise in the order in which the trial's points came."""
    doubts: Column
    """Why a new value would replace each point, if it would."""

    @classmethod
    def empty(cls) -> Self:
        return cls(array("q"), array("d"), array("d"), array("q"), array("b"))

    def drop(self, unwanted: Iterable[bool]) -> None:
        kept = [not is_unwanted for is_unwanted in unwanted]
        for column in self:
            column[:] = array(column.typecode, itertools.compress(column, kept))

    def thinned(self, most: int) -> "Curve":
        """Its last point, and others at a stride that is a power of two, so that runs align."""
        stride = 1 << (len(self.steps) // most).bit_length()
        return Curve._make(column[:-1:stride] + column[-1:] for column in self)


class Curves(dict[str, Curve]):
    def __init__(self, points: Iterable[Point] = ()) -> None:
        self.revision = 0
        """How often some points were dropped. Within a revision, they are only added to."""
        self.lines = 0
        """How many of the trial's lines in the journal they account for."""
        self._count = 0
        self._inputs: list[Any] | None = None
        self._add([(step, time, {name: value}) for name, step, value, time in points])

    def apply(self, event: Event) -> None:
        match event:
            case Points():
                for name, since in (event.withdrawn or {}).items():
                    self.revision += 1
                    if name in self:
                        self[name].drop(time >= since for time in self[name].times)
                self._add(event.points)
            case Started():
                inputs = [event.code, event.defaults, event.data]
                has_changed = event.has_changed or self._inputs not in (None, inputs)
                if event.parent:
                    self._doubt(_INHERITED)
                elif has_changed and not event.resumes:
                    self._doubt(_OUTDATED)
                self._inputs = inputs
            case Finished():
                self._doubt(_SURE)

    def points(self, start: int = 0) -> Iterator[tuple[int, Point]]:
        """With their numbers, from `start` on and in that order."""

        def of(name: str, curve: Curve) -> Iterator[tuple[int, Point]]:
            numbers, places = curve.numbers, range(len(curve.steps))
            is_sorted = all(map(operator.lt, numbers, numbers[1:]))
            order = places if is_sorted else sorted(places, key=numbers.__getitem__)
            for at in order[bisect.bisect_left(order, start, key=numbers.__getitem__) :]:
                yield numbers[at], (name, curve.steps[at], curve.values[at], curve.times[at])

        return heapq.merge(*itertools.starmap(of, self.items()))

    def _doubt(self, doubt: int) -> None:
        for curve in self.values():
            curve.doubts[:] = array("b", [doubt]) * len(curve.doubts)

    def _add(self, rows: Sequence[Row]) -> None:
        """A column at a time, which is several times faster than a point at a time."""
        alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
        rows_with: dict[str, list[int]] = defaultdict(list)
        for at, (_, _, values) in enumerate(rows):
            alike[tuple(values)].append(at)
        for names, places in alike.items():
            for name in names:
                rows_with[name] += places
        width, before = len(rows_with), None
        for number, (name, places) in enumerate(rows_with.items(), self._count):
            if places != before:  # most curves are logged together
                before = places = sorted(places)
                steps, times, logged = zip(*(rows[at] for at in places), strict=True)
                rises = all(map(operator.lt, steps, steps[1:]))
                shared = array("q", steps), array("d", times)
            new = Curve(
                shared[0],
                array("d", [values[name] for values in logged]),
                shared[1],
                array("q", [number + at * width for at in places]),
                array("b", bytes(len(places))),
            )
            curve = self.setdefault(name, Curve.empty())
            if rises and (not curve.steps or curve.steps[-1] < steps[0]):
                for column, more in zip(curve, new, strict=True):
                    column.extend(more)
            else:
                for point in zip(*new, strict=True):
                    self._insert(curve, point)
        self._count += width * len(rows)
        for name in [name for name, curve in self.items() if not curve.steps]:
            del self[name]

    def _insert(self, curve: Curve, point: tuple[Any, ...]) -> None:
        step, value = point[:2]
        at = bisect.bisect_left(curve.steps, step)
        if at < len(curve.steps) and curve.steps[at] == step:
            doubt, curve.doubts[at] = curve.doubts[at], _SURE
            if doubt == _SURE or repr(curve.values[at]) == repr(value):  # for NaN's sake
                return
            self.revision += 1
            first, curve.doubts[at] = curve.numbers[at], doubt
            for each in self.values() if doubt == _OUTDATED else [curve]:
                each.drop(d == doubt and n >= first for n, d in zip(*each[3:], strict=True))
            at = bisect.bisect_left(curve.steps, step)
        for column, item in zip(curve, point, strict=True):
            column.insert(at, item)
