"""The results that `best_step` adds to a run, whether a store or a table holds its curves."""

import bisect
import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from analysis.spec import Objective

PREFIX = "best/"
STEP = f"{PREFIX}step"


class Curve(Protocol):
    """In the order of the steps."""

    @property
    def steps(self) -> Sequence[float]: ...
    @property
    def values(self) -> Sequence[float]: ...


def at_best_step(curves: Mapping[str, Curve], rule: Objective) -> dict[str, float | None]:
    """Each curve's last value at or before the best step. Nothing if the rule's curve is absent.

    Of equal values the earliest wins, and NaN never does.
    """
    if (followed := curves.get(rule.metric)) is None:
        return {}
    losses = zip(map(rule.loss, followed.values), followed.steps, strict=True)
    _, best = min((each for each in losses if not math.isnan(each[0])), default=(0, None))
    values: dict[str, float | None] = {STEP: best}
    for name, curve in curves.items():
        count = 0 if best is None else bisect.bisect_right(curve.steps, best)
        values.setdefault(PREFIX + name, curve.values[count - 1] if count else None)
    return values
