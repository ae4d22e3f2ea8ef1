"""The `objective` and `pruning` blocks."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from sweep.planning.blocks import Block, Number, Whole

Goal = Literal["minimize", "maximize"]
STARTUP = 10
"""How many trials of a cell must have ended before its search adapts."""


def _either_spelling(goal: Any) -> Any:
    return goal.replace("mise", "mize") if isinstance(goal, str) else goal


class Objective(Block):
    metric: str = Field(min_length=1)
    goal: Annotated[Goal, BeforeValidator(_either_spelling)]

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


class Pruning(Block):
    curve: str | None = None
    """The default is the objective's metric."""
    warmup: Whole = Field(default=0, ge=0)
    after: Whole = Field(default=5, ge=1)
    keep: Number = Field(default=0.5, gt=0, le=1)


def _on_or_off(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return {} if value else None
    if not isinstance(value, dict):
        raise ValueError("this must be true, false, or settings as in {warmup: 10}.")
    return value


OptionalPruning = Annotated[Pruning | None, BeforeValidator(_on_or_off)]
