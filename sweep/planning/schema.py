"""The keys of a sweep file, and what each may hold."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)

from analysis import Spec
from sweep.store.folder import check_name
from sweep.values import as_text, digest


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _empty_if_null(value: Any) -> Any:
    return {} if value is None else value


Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


class _Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Range(_Block):
    low: Number
    high: Number
    log: bool = Field(default=False, strict=True)
    integer: bool = Field(default=False, strict=True)

    @model_validator(mode="after")
    def _can_be_drawn_from(self) -> Self:
        if self.low > self.high:
            raise ValueError(
                f"the range is reversed: low ({self.low:g}) is above high ({self.high:g}). "
                "Swap them."
            )
        if self.log and self.low <= 0:
            raise ValueError("a log range must be above 0. Raise `low`, or remove `log`.")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("an integer range needs whole numbers for `low` and `high`.")
        return self


def _choices(values: Any) -> list[Any]:
    if not isinstance(values, list):
        raise ValueError("this needs a list of values, as in [a, b]. One value goes under `fixed`.")
    if not values:
        raise ValueError("the list is empty. Give at least one value, or remove the parameter.")
    return values


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if (identity := digest(value)) in seen:
            raise ValueError(f"{as_text(value)} is listed twice. To repeat runs, raise `samples`.")
        seen.add(identity)
    return values


def _distribution(value: Any) -> list[Any] | Range:
    return Range.model_validate(value) if isinstance(value, dict) else _choices(value)


def _gpu(value: Any) -> float | Literal["auto"]:
    if value == "auto":
        return "auto"
    is_amount = type(value) in (int, float) and 0 <= value < math.inf
    if not is_amount or 0 < value < 0.001 or (value > 1 and value % 1):
        raise ValueError("this must be `auto`, a whole number of GPUs, or a fraction of one GPU.")
    return float(value)


def _name(value: Any) -> Any:
    return check_name(str(value)) if type(value) in (str, int) else value


Axis = Annotated[list[Any], BeforeValidator(_choices), AfterValidator(_distinct)]
Distribution = Annotated[list[Any] | Range, PlainValidator(_distribution)]


class Resources(_Block):
    cpu: Number = Field(default=1, ge=0.001)
    gpu: Annotated[float | Literal["auto"], PlainValidator(_gpu)] = "auto"


class AnalysisFile(BaseModel):
    """The part of a sweep file that re-analysis reads."""

    analysis: Spec | None = None
    notes: list[str] = []
    provenance: dict[str, str] = {}
    """Written by `sweep export`, for the report on an exported table."""


class SweepFile(AnalysisFile, _Block):
    name: Annotated[str, BeforeValidator(_name)]
    study: str
    command: list[str] | None = None
    seed: Whole = 0
    samples: Whole = Field(default=1, ge=1)
    fixed: Annotated[dict[str, Any], BeforeValidator(_empty_if_null)] = {}
    grid: Annotated[dict[str, Axis], BeforeValidator(_empty_if_null)] = {}
    random: Annotated[dict[str, Distribution], BeforeValidator(_empty_if_null)] = {}
    resources: Annotated[Resources, BeforeValidator(_empty_if_null)] = Resources()
    retries: Whole = Field(default=2, ge=0)
    timeout: Number | None = Field(default=None, gt=0, le=1e9)
    version: Whole = 1
    storage: str | None = None

    @property
    def target(self) -> str | tuple[str, ...]:
        """What a trial runs: the study as written, or the command."""
        return tuple(self.command) if self.command else self.study

    def sections_of(self, parameter: str) -> list[str]:
        return [name for name in ("fixed", "grid", "random") if parameter in getattr(self, name)]
