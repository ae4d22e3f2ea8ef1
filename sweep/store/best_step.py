"""The results that `best_step` adds. They come from the curves, so no journal holds them."""

import bisect
import math

from analysis.spec import Objective
from sweep.store.curves import Curves
from sweep.store.state import Record

PREFIX = "best/"
STEP = f"{PREFIX}step"


def at_best_step(curves: Curves, rule: Objective) -> dict[str, float | None]:
    """Each curve's last value at or before the best step. Nothing if the rule's curve is absent."""
    if (followed := curves.get(rule.metric)) is None:
        return {}
    losses = zip(map(rule.loss, followed.values), followed.steps, strict=True)
    _, best = min((each for each in losses if not math.isnan(each[0])), default=(0, None))
    values: dict[str, float | None] = {STEP: best}
    for name, curve in curves.items():
        count = 0 if best is None else bisect.bisect_right(curve.steps, best)
        values.setdefault(PREFIX + name, curve.values[count - 1] if count else None)
    return values


def is_derived(record: Record, rule: Objective | None) -> bool:
    """Whether the record already has what `rule` gives it."""
    return record.status != "finished" or record.best_step == (rule.model_dump() if rule else {})


def derive(record: Record, curves: Curves, rule: Objective | None) -> None:
    """Replace whatever the record had from another rule, or from fewer points."""
    if rule and record.status == "finished":
        record.best, record.best_step = at_best_step(curves, rule), rule.model_dump()
    else:
        record.best, record.best_step = {}, {}
