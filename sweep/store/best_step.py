"""A record's best/…, tail/… and area/… results. They come from curves, not the journal."""

from collections.abc import Sequence

from analysis.best_step import MEANS, PREFIX, STEP, at_best_step, curve_means
from analysis.spec import Objective
from sweep.store.curves import Curves
from sweep.store.state import Record

__all__ = ["MEANS", "PREFIX", "STEP", "derive", "from_curves", "is_derived"]


def from_curves(
    curves: Curves, rule: Objective | None, means: Sequence[str]
) -> dict[str, float | None]:
    return (at_best_step(curves, rule) if rule else {}) | curve_means(curves, means)


def is_derived(record: Record, rule: Objective | None, means: Sequence[str]) -> bool:
    """Whether the record already has what they give it."""
    has_rule = record.best_step == (rule.model_dump() if rule else {})
    return record.status != "finished" or (has_rule and record.best.keys() >= {*means})


def derive(record: Record, curves: Curves, rule: Objective | None, means: Sequence[str]) -> None:
    """Replace whatever the record had from another rule, or from fewer points."""
    is_finished = record.status == "finished"
    record.best = from_curves(curves, rule, means) if is_finished else {}
    record.best_step = rule.model_dump() if rule and is_finished else {}
