"""Following a trial's loss curves, to tell whether one has turned to NaN for good."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from sweep.events import Row

_LOSS = re.compile(r"(?<!\bg)(?<![_\d]g)loss(?!less|y)", re.IGNORECASE)  # but no `gloss`


@dataclass
class _Curve:
    is_judged: bool
    """Once it has had a value. Some curves are NaN throughout by design."""
    gap: range | None = None
    """The steps of the NaNs that it ends in."""
    longest_gap: int = 0
    """Of those that it came back from, as a loss does that is measured only now and then."""

    def add(self, step: int, value: float) -> None:
        if math.isnan(value):
            self.gap = range(min(step, self.gap.start) if self.gap else step, step + 1)
            return
        if self.gap and step >= self.gap.stop:  # or else a resumed trial is repeating a step
            self.longest_gap = max(self.longest_gap, self.gap.stop - self.gap.start)
        self.is_judged, self.gap = True, None


class Losses:
    def __init__(self) -> None:
        self._curves: dict[str, _Curve | None] = {}

    def add(self, points: Iterable[Row]) -> None:
        for step, _, values in points:
            for name, value in values.items():
                if name not in self._curves:
                    self._curves[name] = _Curve(name == "loss") if _LOSS.search(name) else None
                if curve := self._curves[name]:
                    curve.add(step, value)

    def nan_since(self) -> dict[str, int]:
        return {
            name: curve.gap.start
            for name, curve in self._curves.items()
            if curve and curve.is_judged and curve.gap
            if curve.gap.stop - curve.gap.start > curve.longest_gap
        }
