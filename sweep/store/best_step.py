"""The results that `best_step` adds. They come from the curves, so no journal holds them."""

import math
from collections.abc import Sequence

from analysis.spec import Objective
from sweep.store.curves import Point
from sweep.store.state import Record

PREFIX = "best/"
STEP = f"{PREFIX}step"


def at_best_step(points: Sequence[Point], rule: Objective) -> dict[str, float | None]:
    """Each curve's last value at or before the best step. Nothing if the rule's curve is absent."""
    followed = [(rule.loss(value), step) for name, step, value, _ in points if name == rule.metric]
    if not followed:
        return {}
    _, best = min((each for each in followed if not math.isnan(each[0])), default=(0, None))
    values: dict[str, float | None] = dict.fromkeys(point[0] for point in points)
    for name, step, value, _ in sorted(points, key=lambda point: point[1]):
        if best is not None and step <= best:
            values[name] = value
    return {STEP: best} | {PREFIX + name: v for name, v in values.items() if name != "step"}


def is_derived(record: Record, rule: Objective | None) -> bool:
    """Whether the record already has what `rule` gives it."""
    return record.status != "finished" or record.best_step == (rule.model_dump() if rule else {})


def derive(record: Record, points: Sequence[Point], rule: Objective | None) -> None:
    """Replace whatever the record had from another rule, or from fewer points."""
    if rule and record.status == "finished":
        record.best, record.best_step = at_best_step(points, rule), rule.model_dump()
    else:
        record.best, record.best_step = {}, {}
