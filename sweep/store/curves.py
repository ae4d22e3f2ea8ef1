"""The curves in a journal. The first value for a trial, name and step wins.

But a trial that starts from the beginning with other code, defaults or data is another training.
From the first point at which it disagrees with the old curves, it replaces them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sweep.store.journal import Event, JournalReader

Point = tuple[str, int, float, float]
"""Name, step, value and time."""
_Place = tuple[str, int]


class Curves:
    def __init__(self) -> None:
        self._points: defaultdict[str, dict[_Place, Point]] = defaultdict(dict)
        self._inputs: dict[str, list[Any]] = {}
        self._outdated: dict[str, dict[_Place, None]] = {}
        """Points of other inputs that the trial has not yet logged again, in their order."""
        self.revisions: Counter[str] = Counter()
        """How often some of a trial's points were dropped."""

    def apply(self, event: Event) -> None:
        match event["event"]:
            case "points":
                self.add(event)
            case "started":
                trial, inputs = event["trial"], [event[n] for n in ("code", "defaults", "data")]
                if not event["resumes"] and self._inputs.get(trial, inputs) != inputs:
                    self._outdated[trial] = dict.fromkeys(self._points[trial])
                self._inputs[trial] = inputs
            case "finished":
                self._outdated.pop(event["trial"], None)

    def add(self, event: Event) -> None:
        trial = event["trial"]
        known, outdated = self._points[trial], self._outdated.get(trial, {})
        for step, time, values in event["points"]:
            for name, value in values.items():
                if (place := (name, step)) in outdated:
                    if repr(known[place][2]) == repr(value):  # by repr, for NaN's sake
                        del outdated[place]
                    else:
                        self.revisions[trial] += 1
                        while place in outdated:
                            del known[outdated.popitem()[0]]
                known.setdefault(place, (name, step, value, time))

    def of(self, trial: str) -> list[Point]:
        """In the order of the journal, so within a revision a longer list extends a shorter one."""
        return list(self._points[trial].values())


def read_curves(journal: Path, trials: Iterable[str]) -> dict[str, list[Point]]:
    curves = Curves()
    for event in JournalReader(journal).new_events():
        curves.apply(event)
    return {trial: curves.of(trial) for trial in trials}
