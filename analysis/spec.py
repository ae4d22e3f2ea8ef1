"""What an analysis is told: the `analysis` block of a sweep file, and the sweep's design."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from analysis.errors import InputError, did_you_mean


class Block(BaseModel):
    # Infinity is written as text, which `_bound` reads back; pydantic's default is null.
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_inf_nan="strings")


class OneOf(Block):
    """The values of a column that are kept."""

    one_of: list[Any] = Field(min_length=1)


def _condition(value: Any) -> tuple[float, float] | OneOf:
    """Numbers are a range and words are values, so [1, 3] never means two things."""
    if isinstance(value, OneOf):
        return value
    if isinstance(value, Mapping) and list(value) == ["one_of"] and value["one_of"] != []:
        return OneOf(one_of=_as_list(value["one_of"]) or [None])
    values = _as_list(value)
    if values and all(isinstance(v, str | bool | None) and math.isnan(_bound(v)) for v in values):
        return OneOf(one_of=values)
    return _bounds(value)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _each_once(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is listed twice. Remove one.")
    return names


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


Names = Annotated[list[str], BeforeValidator(_as_list), AfterValidator(_each_once)]
Goal = Literal["minimize", "maximize"]
_B = TypeVar("_B", bound=Block)


class Outcome(Block):
    """How one outcome is compared, what the report calls it, and which way is better."""

    controls: Names = []
    above_median: str | None = None
    label: str | None = None
    goal: Goal | None = None


class Spec(Block):
    """What to compare, on which runs, and on which outcomes.

    >>> Spec(compare="arch", outcomes=["loss"]).outcomes
    {'loss': Outcome(controls=[], above_median=None, label=None, goal=None)}
    """

    compare: str | None = None
    baseline: Any = None
    by: Names = []
    pair_by: Names | None = None
    """The columns whose values the runs of a pair share. None leaves that to the design."""
    keep: dict[str, Annotated[tuple[float, float] | OneOf, BeforeValidator(_condition)]] = {}
    outcomes: dict[str, Outcome] = {}
    seed: int = Field(default=0, ge=0)
    resamples: int = Field(default=1999, ge=0, le=1_000_000)
    """Of the bootstrap and the randomisation test. 0 leaves both out."""

    @field_validator("resamples")
    @classmethod
    def _enough_for_a_tail(cls, value: int) -> int:
        if 0 < value < 99:
            raise ValueError("a 95% interval needs at least 99. Write 0 for no resampling.")
        return value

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
            value = dict.fromkeys(_each_once(list(value)))
        if not isinstance(value, Mapping):
            raise ValueError(
                "this is neither a list of names nor a mapping. Write `[loss, accuracy]`, or one "
                "line for each outcome, as in `loss: {controls: [entropy]}`."
            )
        return {name: {} if outcome is None else outcome for name, outcome in value.items()}

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        needing = {"baseline": self.baseline is not None, "by": self.by, "pair_by": self.pair_by}
        for key, given in needing.items():
            if given and self.compare is None:
                raise ValueError(
                    f"`{key}` needs `compare`. Name the column to compare, or remove it."
                )
        for key, names in (("by", self.by), ("pair_by", self.pair_by or [])):
            if self.compare in names:
                raise ValueError(
                    f"`{self.compare}` is the compared factor. Remove it from `{key}`."
                )
        for name, outcome in self.outcomes.items():
            if name == self.compare:
                raise ValueError(f"`{name}` is the compared factor. Remove it from `outcomes`.")
            if name in self.by:
                raise ValueError(f"`{name}` is an outcome. Remove it from `by`.")
            if name in outcome.controls:
                raise ValueError(f"`{name}` cannot control for itself. Remove it from `controls`.")
            if self.compare in outcome.controls:
                raise ValueError(
                    f"`{self.compare}` is the compared factor, so it is in every fit already. "
                    f"Remove it from the controls of `{name}`."
                )
        return self


class Objective(Block):
    metric: str
    goal: Goal


class Design(Block):
    """How the runs were made, which a table alone does not say. Names are those of its columns.

    Attributes:
        parameters: The columns that were set before training.
        grid: Those whose every value ran with every `draw`.
        adaptive: Whether parameters were chosen in the light of earlier results.
        pruning: Whether runs could be stopped early for doing badly.
        objective: What the sweep sought.
        versions: The columns that say which code or data each run had.
        seconds_per_run: The mean time of a run that ended, whether or not it finished.
        extended_from: How many runs were planned at an earlier analysis, if fewer than now.
    """

    parameters: Names = []
    grid: Names = []
    adaptive: bool = False
    pruning: bool = False
    objective: Objective | None = None
    versions: Names = []
    seconds_per_run: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    extended_from: int | None = Field(default=None, ge=1)


def checked(block: type[_B], given: _B | Mapping[str, Any], key: str) -> _B:
    """Checks a mapping, and reports its first fault under `key` as an `InputError`."""
    try:
        return block.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [str(part) for part in fault["loc"]]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            inner = Outcome if path[0] == "outcomes" else Objective
            keys = (block if len(path) == 1 else inner).model_fields
            cause = "unknown key." + (did_you_mean(path[-1], keys) or f" Use {', '.join(keys)}.")
        raise InputError(f"{'.'.join([key, *path])}: {cause}") from None
