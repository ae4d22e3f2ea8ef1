"""Judging a trial's results: whether it diverged, and whether it has what the search needs."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from analysis.errors import did_you_mean
from analysis.spec import Objective
from analysis.validation import Complaint
from sweep.config.schema import SweepFile
from sweep.store.best_step import PREFIX
from sweep.store.curves import Curves
from sweep.store.state import Event, Record
from sweep.values import brief
from sweep.worker.failure import failed

_MAX_NAMES = 12
NEEDS_BEST_STEP = "For values at the best step, add `best_step: {metric: CURVE, goal: minimize}`."


def divergence(results: dict[str, Any], record: Record) -> Event:
    """What turns a trial's `finished` event into `failed`, or nothing."""
    real = {name: value for name, value in results.items() if isinstance(value, float)}
    undefined = [name for name, value in real.items() if math.isnan(value)]
    if losses := record.losses.nan_since():
        name = min(losses, key=losses.__getitem__)
        what, when = (
            f"the curve `{name}` ends in NaN",
            f"It has been NaN since step {losses[name]}.",
        )
    elif "loss" in undefined or (undefined and len(undefined) == len(real)):
        what = f"the result `{'loss' if 'loss' in undefined else undefined[0]}` is NaN"
        when = "For a result that has no value by design, return None."
    else:
        return {}
    return failed(f"Diverged: {what}.", when, "diverged") | {"has_diverged": True}


def reports(file: SweepFile, results: Mapping[str, Any]) -> bool:
    metric = file.objective.metric if file.objective else ""
    return isinstance(results.get(metric, ""), int | float | None)


def missing_objective(
    file: SweepFile, results: Mapping[str, Any], curves: Iterable[str]
) -> Complaint:
    assert file.objective
    if (metric := file.objective.metric) in results:
        value = results[metric]
        shown = f'the text "{brief(value)}"' if isinstance(value, str) else brief(value)
        problem = f"`{metric}` must be a number, and a trial gave {shown}."
    else:
        problem = f"a trial ended without `{metric}`. {_listed('results', metric, results)}"
    if metric.startswith(PREFIX) and metric not in results:
        fix = "Name another." if file.best_step else NEEDS_BEST_STEP
    elif file.command:
        fix = f"Name another, have the program print `{metric}=0.5`, or add a pattern to `metrics`."
    elif metric in curves:
        fix = f'Logging it makes only a curve. Return it as well: {{"{metric}": …}}.'
    else:
        fix = f'Name another, or have the study return it: {{"{metric}": …}}.'
    return Complaint(("objective", "metric"), f"{problem} {fix}")


def missing_curve(curve: str, curves: Iterable[str]) -> Complaint:
    return Complaint(
        ("pruning",),
        f"a trial ended with no curve `{curve}`. {_listed('curves', curve, curves)} Log it as "
        "training goes, name another as in `pruning: {curve: NAME}`, or remove `pruning`.",
    )


def missing_best_step(rule: Objective, curves: Iterable[str]) -> Complaint:
    return Complaint(
        ("best_step", "metric"),
        f"a trial ended with no curve `{rule.metric}`. {_listed('curves', rule.metric, curves)} "
        "Log it as training goes, name another, or remove `best_step`.",
    )


def misaligned(curves: Curves, rule: Objective) -> Iterator[str]:
    """Warnings of curves that seem to count steps otherwise than the one that `rule` follows."""
    followed = list(curves[rule.metric].steps) if rule.metric in curves else []
    for name, curve in curves.items() if len(followed) > 1 else ():
        is_behind = [step - 1 for step in curve.steps] == followed
        if is_behind or curve.steps[-1] > 2 * followed[-1] + 1:
            yield (
                f"`{name}` seems to count steps otherwise than `{rule.metric}`, so its "
                "`best/` result may be from the wrong moment. Log both with the same `step`."
            )


def _listed(kind: str, wanted: str, found: Iterable[str]) -> str:
    if not (names := list(found)):
        return f"It has no {kind}."
    shown = ", ".join(names[:_MAX_NAMES] + ["…"] * (len(names) > _MAX_NAMES))
    return f"Its {kind}: {shown}.{did_you_mean(wanted, names)}"
