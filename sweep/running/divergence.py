"""Telling a trial that diverged from one with a measure that has no value."""

import math
from typing import Any

from sweep.store.history import Record
from sweep.store.journal import Event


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
    return {
        "event": "failed",
        "error": f"Diverged: {what}.",
        "traceback": when,
        "cause": "diverged",
        "has_diverged": True,
    }
