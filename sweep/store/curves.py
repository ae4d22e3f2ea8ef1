"""The curves in a journal. The first value for a trial, name and step wins."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sweep.store.journal import Event, JournalReader

Point = tuple[str, int, float, float]
"""Name, step, value and time."""


class Curves:
    def __init__(self) -> None:
        self._points: defaultdict[str, dict[tuple[str, int], Point]] = defaultdict(dict)

    def add(self, event: Event) -> None:
        known = self._points[event["trial"]]
        for step, time, values in event["points"]:
            for name, value in values.items():
                known.setdefault((name, step), (name, step, value, time))

    def of(self, trial: str) -> list[Point]:
        """In the order of the journal, so a longer list always extends a shorter one."""
        return list(self._points[trial].values())


def read_curves(journal: Path, trials: Iterable[str]) -> dict[str, list[Point]]:
    curves = Curves()
    for event in JournalReader(journal).new_events():
        if event["event"] == "points":
            curves.add(event)
    return {trial: curves.of(trial) for trial in trials}
