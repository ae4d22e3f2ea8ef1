"""The `analysis` block of a sweep file."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    field_validator,
    model_validator,
)

from analysis.errors import InputError, did_you_mean


def _bounds(value: Any) -> tuple[float, float]:
    fix = "Write two numbers, [low, high], with -inf or inf for an open end."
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


class _Block(BaseModel):
    # Infinity is written as text, which `_bound` reads back; pydantic's default is null.
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")


class Outcome(_Block):
    """How one outcome is compared, and what the report's sentences and figures call it."""

    controls: list[str] = []
    above_median: str | None = None
    label: str | None = None

    @field_validator("controls", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [] if value is None else [value] if isinstance(value, str) else value

    @field_validator("controls")
    @classmethod
    def _each_once(cls, controls: list[str]) -> list[str]:
        _refuse_repeats(controls)
        return controls


class Spec(_Block):
    """What to compare, on which runs, and on which outcomes.

    >>> Spec(compare="arch", outcomes=["loss"]).outcomes
    {'loss': Outcome(controls=[], above_median=None, label=None)}
    """

    compare: str | None = None
    baseline: Any = None
    keep: dict[str, Annotated[tuple[float, float], BeforeValidator(_bounds)]] = {}
    outcomes: dict[str, Outcome] = {}

    @field_validator("keep", mode="before")
    @classmethod
    def _null_keeps_all(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("outcomes", mode="before")
    @classmethod
    def _as_mapping(cls, value: Any) -> Any:
        if value is None:
            return {}
        if isinstance(value, str):
            value = [value]
        if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
            _refuse_repeats(list(value))
            value = dict.fromkeys(value)
        if not isinstance(value, Mapping):
            raise ValueError(
                "this is neither a list of names nor a mapping. Write `[loss, accuracy]`, or one "
                "line for each outcome, as in `loss: {controls: [entropy]}`."
            )
        return {name: {} if outcome is None else outcome for name, outcome in value.items()}

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        if self.compare is None and self.baseline is not None:
            raise ValueError(
                "`baseline` needs `compare`. Name the column to compare, or remove it."
            )
        for name, outcome in self.outcomes.items():
            if name == self.compare:
                raise ValueError(f"`{name}` is the compared factor. Remove it from `outcomes`.")
            if name in outcome.controls:
                raise ValueError(f"`{name}` cannot control for itself. Remove it from `controls`.")
            if self.compare in outcome.controls:
                raise ValueError(
                    f"`{self.compare}` is the compared factor, so it is in every fit already. "
                    f"Remove it from the controls of `{name}`."
                )
        return self


def as_spec(spec: Spec | Mapping[str, Any]) -> Spec:
    """Checks a mapping, and reports its first fault as an `InputError`."""
    try:
        return Spec.model_validate(spec)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [str(part) for part in fault["loc"]]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            keys = (Spec if len(path) == 1 else Outcome).model_fields
            cause = "unknown key." + (did_you_mean(path[-1], keys) or f" Use {', '.join(keys)}.")
        raise InputError(f"{'.'.join(['analysis', *path])}: {cause}") from None


def _refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is listed twice. Remove one.")
