"""What `keep` may say of a column: a range, or the values to keep."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from analysis.spec.blocks import Block, as_list


class OneOf(Block):
    """The values of a column that are kept."""

    one_of: list[Any] = Field(min_length=1)
    """The values to keep. Numbers here are values, not the ends of a range."""


def _condition(value: Any) -> tuple[float, float] | OneOf:
    """Numbers are a range and words are values, so [1, 3] never means two things."""
    if isinstance(value, OneOf):
        return value
    if isinstance(value, Mapping) and list(value) == ["one_of"] and value["one_of"] != []:
        return OneOf(one_of=as_list(value["one_of"]) or [None])
    values = as_list(value)
    if values and all(isinstance(v, str | bool | None) and math.isnan(_bound(v)) for v in values):
        return OneOf(one_of=values)
    return _bounds(value)


def _bounds(value: Any) -> tuple[float, float]:
    fix = (
        "Write two numbers, [low, high], with -inf or inf for an open end, or list the values "
        "to keep, as in {one_of: [1, 2, 4]}."
    )
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"{value!r} is not a range. {fix}")
    low, high = map(_bound, value)
    if math.isnan(low) or math.isnan(high):
        raise ValueError(f"{list(value)!r} holds something that is not a number. {fix}")
    if low > high:
        raise ValueError(f"the range is reversed, so it keeps no run. Write [{high:g}, {low:g}].")
    return low, high


def _bound(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


Condition = Annotated[tuple[float, float] | OneOf, BeforeValidator(_condition)]
