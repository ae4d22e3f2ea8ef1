"""The conditions of `when` and `exclude`: parameters, and the values that each must have."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from sweep.planning.blocks import Block, Params
from sweep.values import digest


class Interval(Block):
    low: float = Field(default=-math.inf, strict=True)
    """The least value that passes."""
    high: float = Field(default=math.inf, strict=True)
    """The greatest value that passes."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.low > self.high:
            raise ValueError("the range is reversed, so nothing is in it. Swap `low` and `high`.")
        return self

    def admits(self, value: Any) -> bool:
        return type(value) in (int, float) and self.low <= value <= self.high


@dataclass(frozen=True)
class OneOf:
    values: list[Any]

    def admits(self, value: Any) -> bool:
        # Equality first, as it is quick. The digest then tells true from 1.
        return any(own == value and digest(own) == digest(value) for own in self.values)


def _test(value: Any) -> Interval | OneOf:
    if value in ([], {}):
        raise ValueError("this is empty. Give a value, a list of values, or {low: …, high: …}.")
    if isinstance(value, dict):
        return Interval.model_validate(value)
    return OneOf(value if isinstance(value, list) else [value])


_Written = Interval | list[Any] | str | float | bool | None
_Test = Annotated[Interval | OneOf, PlainValidator(_test, json_schema_input_type=_Written)]
Condition = Annotated[dict[str, _Test], Field(min_length=1)]


def holds(condition: Condition, params: Params) -> bool:
    """Whether every parameter that the condition names is there and passes its test."""
    return all(name in params and test.admits(params[name]) for name, test in condition.items())
