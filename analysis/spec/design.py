"""How the runs were made, and what they sought."""

import sys
from collections.abc import Mapping
from typing import Any

from pydantic import Field, model_validator

from analysis.spec.blocks import Block, Goal, Names


class Objective(Block):
    """The result that a sweep seeks to improve."""

    metric: str = Field(min_length=1)
    """The name of the result."""
    goal: Goal
    """Whether lower or higher is better."""

    @model_validator(mode="before")
    @classmethod
    def _has_both(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.keys() < {"metric", "goal"}:
            raise ValueError(
                "this needs a result and a goal, as in {metric: loss, goal: minimize}."
            )
        return given

    def score(self, results: Mapping[str, Any]) -> float | None:
        """The objective's value, if it is a finite number."""
        value = results.get(self.metric)
        is_finite = isinstance(value, int | float) and abs(value) <= sys.float_info.max
        return float(results[self.metric]) if is_finite else None

    def loss(self, value: float) -> float:
        """The value with the sign that makes lower better."""
        return value if self.goal == "minimize" else -value


class Design(Block):
    """How the runs were made, which a table alone does not say. Names are those of its columns."""

    parameters: Names = Field(default=[])
    """The columns that were set before training."""
    grid: Names = Field(default=[])
    """The parameters whose every value ran with every `draw`."""
    adaptive: bool = False
    """Whether parameters were chosen in the light of earlier results."""
    pruning: bool = False
    """Whether runs could be stopped early for doing badly."""
    objective: Objective | None = None
    """What the sweep sought."""
    versions: Names = Field(default=[])
    """The columns that say which code or data each run had."""
    seconds_per_run: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The mean time of a run that ended, whether or not it finished."""
    extended_from: int | None = Field(default=None, ge=1)
    """How many runs were planned at an earlier analysis, if fewer than now."""
