"""How a sweep answers to its results so far: when a search adapts, and the `pruning` block."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sweep.planning.blocks import Also, Block, Number, Whole

STARTUP = 10
"""How many trials of a cell must have ended before its search adapts."""


class Pruning(Block):
    curve: str | None = None
    """The curve to follow. By default, the objective's metric."""
    warmup: Whole = Field(default=0, ge=0)
    """No trial is stopped before this step."""
    after: Whole = Field(default=5, ge=1)
    """How many finished trials there must be to compare with."""
    keep: Number = Field(default=0.5, gt=0, le=1)
    """A trial must stay within this best share of them."""


def _on_or_off(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return {} if value else None
    if not isinstance(value, dict):
        raise ValueError("this must be true, false, or settings as in {warmup: 10}.")
    return value


OptionalPruning = Annotated[Pruning | None, BeforeValidator(_on_or_off), Also("boolean")]
