"""Top-level keys that people write out of another tool's habit, or in the wrong place."""

from collections.abc import Mapping, Sequence
from typing import Any

from analysis.errors import did_you_mean

SECTIONS = ("fixed", "grid", "random")

_COUNTS = ("trials", "n_trials", "num_trials", "num_samples", "runs", "run_cap", "seeds", "repeats")
_SPACES = ("parameters", "params", "param_space", "search_space", "hyperparameters", "config")
_MEANT = (
    dict.fromkeys(_COUNTS, "Did you mean `samples`, the number of draws?")
    | dict.fromkeys(_SPACES, "Parameters go under `fixed`, `grid` or `random`.")
    | dict.fromkeys(("program", "script"), "Did you mean `command`?")
    | dict.fromkeys(("metric", "goal", "direction"), "Write `objective: {metric: …, goal: …}`.")
)


def advice(key: str, file: Mapping[str, Any], known: Sequence[str]) -> str:
    """What to write in place of the unknown `key`."""
    for section in SECTIONS:
        if isinstance(block := file.get(section), dict) and key in block:
            shape = "" if section == "fixed" else " For one value, give it a list of one."
            return f"Did you mean `{section}.{key}`?{shape}"
    return (
        _MEANT.get(key)
        or did_you_mean(key, known).strip()
        or f"A parameter goes under a block, as in `fixed.{key}`. The keys are: {', '.join(known)}."
    )
