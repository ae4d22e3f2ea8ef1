"""What a sweep file's blocks are made of, and the conditions of `when` and `exclude`."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainValidator,
    model_validator,
)

from sweep.values import digest

Params = dict[str, Any]


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]


class Block(BaseModel):
    # Editors show each key's docstring, by way of the JSON Schema.
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Also:
    """Tells the JSON Schema of further JSON types, which are converted before they are checked."""

    def __init__(self, *types: str) -> None:
        self._others = [{"type": name} for name in types]

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        own = handler(core)
        return {"anyOf": [*own.get("anyOf", [own]), *self._others]}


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
