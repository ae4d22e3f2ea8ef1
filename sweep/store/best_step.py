"""The results that `best_step` adds. They come from the curves, so no journal holds them."""

from analysis.best_step import PREFIX, STEP, at_best_step
from analysis.spec import Objective
from sweep.store.curves import Curves
from sweep.store.state import Record

__all__ = ["PREFIX", "STEP", "at_best_step", "derive", "is_derived"]


def is_derived(record: Record, rule: Objective | None) -> bool:
    """Whether the record already has what `rule` gives it."""
    return record.status != "finished" or record.best_step == (rule.model_dump() if rule else {})


def derive(record: Record, curves: Curves, rule: Objective | None) -> None:
    """Replace whatever the record had from another rule, or from fewer points."""
    if rule and record.status == "finished":
        record.best, record.best_step = at_best_step(curves, rule), rule.model_dump()
    else:
        record.best, record.best_step = {}, {}
