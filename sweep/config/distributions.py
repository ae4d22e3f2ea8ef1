"""What a parameter's values may be: a list, a list with weights, a range, or one for each arm."""

import bisect
import functools
import itertools
import math
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from sweep.config.blocks import Block, Flag, Number, OneOf, Params
from sweep.values import as_text, digest

# Decimal's `ln` and `exp` are correctly rounded, so no platform or library version moves a value.
_WORKING = Context(prec=28)
_KEPT = Context(prec=12)
_MAX_STEPS = 10**15
_MAX_AXIS = 100_000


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


class Range(Block):
    low: Number
    """The least value."""
    high: Number
    """The greatest value."""
    log: Flag = False
    """Draw evenly in the logarithm."""
    integer: Flag = False
    """Whole numbers only, both ends included."""
    step: Number | None = Field(default=None, gt=0)
    """Only `low`, `low + step` and so on."""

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
        if self.integer and self.step and not self.step.is_integer():
            raise ValueError("an integer range needs a whole `step`. Or remove `integer`.")
        if self.step and self.low < self.high and not self.steps:
            raise ValueError("`step` is wider than the range, which leaves only `low`. Lower it.")
        if self.step and self.steps > _MAX_STEPS:
            raise ValueError("`step` is too fine for this range. Raise it, or remove it.")
        return self

    @property
    def spacing(self) -> float | None:
        """The distance between neighbouring values, unless they are real."""
        return self.step or (1.0 if self.integer else None)

    @property
    def is_whole(self) -> bool:
        return self.spacing is not None and self.spacing.is_integer() and self.low.is_integer()

    @functools.cached_property
    def steps(self) -> int:
        """How many times `spacing` fits."""
        return (_exact(self.high) - _exact(self.low)) // _exact(self.spacing or 1)

    def at(self, bits: int) -> float:
        with localcontext(_WORKING):
            low, step = _decimal(self.low), _decimal(self.spacing or 0)
            # A value with a spacing owns all up to the next, so both ends are included.
            top = (low + self.steps * step if self.step else _decimal(self.high)) + step
            share = Decimal(bits) / 2**64
            if self.log:
                value = (_ln(low) + share * (_ln(top) - _ln(low))).exp()
            else:
                value = low + share * (top - low)
            if self.step:
                return self._after(math.floor((value - low) / step))
        if self.integer:
            return min(max(math.floor(value), int(self.low)), int(self.high))
        return self._kept(value)

    def every_value(self) -> list[float] | None:
        """None if they are real, or too many for a grid."""
        if not self.spacing or self.steps >= _MAX_AXIS:
            return None
        return [self._after(steps) for steps in range(self.steps + 1)]

    def holds(self, value: Any) -> bool:
        is_within = type(value) in (int, float) and self.low <= value <= self.high
        return is_within and (not self.spacing or self.nearest(value) == value)

    def nearest(self, value: float) -> float:
        """The value of this range that is closest to `value`."""
        if self.spacing:
            return self._after(round((value - self.low) / self.spacing))
        return self._kept(_decimal(value))

    def _after(self, steps: int) -> float:
        value = _exact(self.low) + min(max(steps, 0), self.steps) * _exact(self.spacing or 1)
        return int(value) if self.is_whole else float(value)

    def _kept(self, value: Decimal) -> float:
        return min(max(float(_KEPT.plus(value)), self.low), self.high)


class Listed(Block):
    values: Annotated[list[Any], BeforeValidator(_choices)]
    """The values to choose from."""


class Weighted(Listed):
    weights: list[Annotated[Number, Field(ge=0)]]
    """The odds of each value."""

    @model_validator(mode="after")
    def _one_each(self) -> Self:
        if len(self.weights) != len(self.values):
            raise ValueError(
                f"`values` has {len(self.values)} items and `weights` {len(self.weights)}. "
                "Give each value one weight."
            )
        if not any(self.weights):
            raise ValueError("every weight is 0, so nothing can be drawn. Raise one.")
        return self

    @functools.cached_property
    def _ends(self) -> list[Fraction]:
        return list(itertools.accumulate(map(_exact, self.weights)))

    def at(self, bits: int) -> Any:
        return self.values[bisect.bisect_right(self._ends, self._ends[-1] * bits / 2**64)]


def _form(value: Any) -> "Form":
    if isinstance(value, list):
        return _choices(value)
    if not isinstance(value, dict) or value.keys() & {"min", "max"}:
        raise ValueError(
            "this needs a list of values, as in [a, b], or a range, as in {low: 1e-4, high: 0.1, "
            "log: true}. One value goes under `fixed`."
        )
    if "per" in value:
        raise ValueError("a case cannot have cases of its own. List such settings under `cells`.")
    if "when" in value:
        raise ValueError("conditions have a block of their own, as in `when: {NAME: {arch: FA}}`.")
    if value.keys() == {"values"}:
        return Listed.model_validate(value).values
    return (Weighted if value.keys() & {"values", "weights"} else Range).model_validate(value)


def _axis(value: Any) -> list[Any]:
    if isinstance(value, dict) and "per" in value:
        raise ValueError("`per` is for `random`. For a grid, list the settings under `cells`.")
    if not (isinstance(value, dict) and value.keys() & {"values", "low", "high"}):
        return _distinct(_choices(value))
    if isinstance(form := _form(value), list):
        return _distinct(form)
    if isinstance(form, Weighted) or form.log:
        key = "log" if isinstance(form, Range) else "weights"
        raise ValueError(f"a grid runs every value, so it takes no `{key}`. List the values.")
    if (values := form.every_value()) is None:
        raise ValueError(
            "a grid cannot run all of this range. Give it a wide enough `step`, or move it to "
            "`random`."
        )
    return values


Form = list[Any] | Weighted | Range


class Per(Block):
    per: str
    """The parameter whose value picks the case."""
    cases: dict[str, Annotated[Form, PlainValidator(_form, json_schema_input_type=Form | Listed)]]
    """For each of its values, a list or a range. A draw takes the same quantile of each."""

    def case(self, params: Params) -> str | None:
        """None where the parameter does not apply."""
        name = as_text(params[self.per]) if self.per in params else None
        return name if name in self.cases else None


def _distribution(value: Any) -> Form | Per:
    has_cases = isinstance(value, dict) and value.keys() & {"per", "cases"}
    return Per.model_validate(value) if has_cases else _form(value)


def cases_of(form: Form | Per) -> dict[str | None, Form]:
    return dict(form.cases.items()) if isinstance(form, Per) else {None: form}


Distribution = Annotated[
    Form | Per, PlainValidator(_distribution, json_schema_input_type=Form | Listed | Per)
]
Axis = Annotated[
    list[Any], PlainValidator(_axis, json_schema_input_type=list[Any] | Range | Listed)
]


def quantile(form: Form, bits: int) -> Any:
    """The value that lies `bits / 2**64` of the way through a distribution."""
    return form[bits * len(form) >> 64] if isinstance(form, list) else form.at(bits)


def can_give(form: Form, value: Any) -> bool:
    return (
        form.holds(value) if isinstance(form, Range) else OneOf(listed_values(form)).admits(value)
    )


def listed_values(form: Form | Per) -> list[Any]:
    """Each value that can be drawn, once. Empty where there is a range."""
    if isinstance(form, Range):
        return []
    if isinstance(form, Per):
        lists = [listed_values(case) for case in form.cases.values()]
        form = [value for values in lists for value in values] if all(lists) else []
    elif isinstance(form, Weighted):
        form = [value for value, weight in zip(form.values, form.weights, strict=True) if weight]
    return list({digest(value): value for value in form}.values())


def _decimal(number: float) -> Decimal:
    return Decimal(repr(number))


@functools.lru_cache(maxsize=1024)
def _exact(number: float) -> Fraction:
    """The number as it was written: 0.1 is a tenth."""
    return Fraction(repr(number))


@functools.lru_cache(maxsize=1024)
def _ln(bound: Decimal) -> Decimal:
    return _WORKING.ln(bound)
