"""The results that come from a run's curves, in a store or a table: best/…, tail/… and area/…."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from analysis.spec import Objective, Objectives, Spec, named_columns

PREFIX = "best/"
STEP = f"{PREFIX}step"
MEANS = ("tail/", "area/")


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


def curve_name(result: str) -> str:
    """
    >>> [curve_name(name) for name in ("tail/eval/return", "best/loss", "eval/return")]
    ['eval/return', 'loss', 'eval/return']
    """
    return result.partition("/")[2] if result.startswith((PREFIX, *MEANS)) else result


def named_means(spec: Spec | None, objective: Objective | None) -> list[str]:
    """The tail/… and area/… results, which exist only where they are named."""
    names = [name for _, name in named_columns(spec or Spec())]
    names += [objective.metric] if objective else []
    names += objective.trade_off if isinstance(objective, Objectives) else []
    return [name for name in dict.fromkeys(names) if name.startswith(MEANS)]


def curve_means(curves: Mapping[str, Curve], names: Iterable[str]) -> dict[str, float | None]:
    """Over the last tenth of the steps for tail/…, and all for area/…, if the curve exists."""
    means: dict[str, float | None] = {}
    for name in names:
        if (curve := curves.get(curve_name(name))) and curve.steps:
            first, last = curve.steps[0], curve.steps[-1]
            start = last - (last - first) / 10 if name.startswith("tail/") else first
            values = curve.values[bisect.bisect_left(curve.steps, start) :]
            means[name] = sum(values) / len(values)
    return means
