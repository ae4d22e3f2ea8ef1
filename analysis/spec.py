"""What an analysis is told: the `analysis` block of a sweep file, and the sweep's design.

A field's docstring is what an editor shows for its key. Nothing here loads pandas, since checking
a sweep file needs it.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

_T = TypeVar("_T")


class Block(BaseModel):
    # Infinity is written as text, which a range reads back; pydantic's default is null.
    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_inf_nan="strings", use_attribute_docstrings=True
    )


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _each_once(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is listed twice. Remove one.")
    return names


def _either_spelling(goal: Any) -> Any:
    return goal.replace("mise", "mize") if isinstance(goal, str) else goal


Names = Annotated[
    list[str],
    BeforeValidator(_as_list, json_schema_input_type=list[str] | str | None),
    AfterValidator(_each_once),
]
Goal = Annotated[Literal["minimize", "maximize"], BeforeValidator(_either_spelling)]


class OneOf(Block):
    """The values of a column that are kept."""

    one_of: list[Any] = Field(min_length=1)
    """The values to keep. Numbers here are values, not the ends of a range."""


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


def _ends(value: Any) -> tuple[float, float]:
    ends = [_bound(each) for each in _as_list(value)]
    if len(ends) != 2 or not all(map(math.isfinite, ends)):
        raise ValueError("write the two scores that count as 0 and 1, as in [20, 500].")
    if ends[0] == ends[1]:
        raise ValueError(f"{ends[0]:g} cannot count as both 0 and 1. Write two different scores.")
    return ends[0], ends[1]


Ends = Annotated[tuple[float, float], BeforeValidator(_ends)]


def _keys_as_text(given: Any) -> Any:
    return {str(k): v for k, v in given.items()} if isinstance(given, Mapping) else given or {}


def _entry(entries: Mapping[str, _T], name: str) -> _T | None:
    """A key such as 1.0 or true may be spelt otherwise in the table."""
    alike = (k for k in entries if k.lower() == name.lower() or _bound(k) == _bound(name))
    return entries.get(name if name in entries else next(alike, name))


class Outcome(Block):
    """How one outcome is compared, what the report calls it, and which way is better."""

    controls: Names = Field(default=[])
    """Columns to hold equal. Numbers enter linearly, and words as categories."""
    above_median: str | None = None
    """Use only the runs strictly above this column's median."""
    label: str | None = None
    """What the report calls the outcome."""
    goal: Goal | None = None
    """Which way is better, so that the report can say which arm beats which."""


class Spec(Block):
    """What to compare, on which runs, and on which outcomes.

    >>> Spec(compare="arch", outcomes=["loss"]).outcomes
    {'loss': Outcome(controls=[], above_median=None, label=None, goal=None)}
    """

    compare: str | None = Field(default=None, min_length=1)
    """The column whose values are the arms. Without it, the report shows the best runs."""
    baseline: Any = None
    """The arm that the others are compared with. By default the first in sorted order."""
    by: Names = Field(default=[])
    """The tasks, such as data sets. Each has its own winner, and its own effect."""
    scale: Annotated[dict[str, Ends], BeforeValidator(_keys_as_text)] = Field(default={})
    """For each task, the scores of the first outcome that count as 0 and 1."""
    labels: Annotated[dict[str, str], BeforeValidator(_keys_as_text)] = Field(default={})
    """What the report's question and main table call each arm."""
    pair_by: Names | None = None
    """The columns whose values the runs of a pair share. By default the design decides."""
    keep: dict[str, Condition] = Field(default={})
    """For each column, a range [low, high] with both ends included, or the values to keep."""
    outcomes: dict[str, Outcome] = Field(default={})
    """The columns to compare, as a list or with settings for each. By default the objective."""
    seed: int = Field(default=0, ge=0)
    """The seed of the bootstrap, the randomisation test and the importances."""
    resamples: int = Field(default=1999, ge=0, le=1_000_000)
    """How many the bootstrap and the randomisation test draw. 0 leaves both out."""

    @field_validator("resamples")
    @classmethod
    def _enough_for_a_tail(cls, value: int) -> int:
        if 0 < value < 99:
            raise ValueError("a 95% interval needs at least 99. Write 0 for no resampling.")
        return value

    @field_validator(
        "keep",
        mode="before",
        json_schema_input_type=dict[str, list[Any] | str | bool | OneOf] | None,
    )
    @classmethod
    def _null_keeps_all(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator(
        "outcomes",
        mode="before",
        json_schema_input_type=dict[str, Outcome | None] | list[str] | str | None,
    )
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
        needing = {"baseline": self.baseline is not None, "pair_by": self.pair_by}
        for key, given in needing.items():
            if given and self.compare is None:
                raise ValueError(
                    f"`{key}` needs `compare`. Name the column to compare, or remove it."
                )
        if self.scale and not self.by:
            raise ValueError("`scale` needs `by`. Name the column of the tasks, or remove it.")
        if len({zero < one for zero, one in self.scale.values()}) > 1:
            raise ValueError("`scale` rises for some tasks and falls for others. Turn those round.")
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

    def scale_of(self, task: str) -> tuple[float, float]:
        if ends := _entry(self.scale, task):
            return ends
        raise ValueError(
            f"there is no entry for the task `{task}`. Add the scores that count as 0 and 1 there, "
            f"as in `{task}: [0, 100]`."
        )

    def label_of(self, arm: str) -> str | None:
        return _entry(self.labels, arm)


def named_columns(spec: Spec) -> Iterator[tuple[str, str]]:
    """Each column's name, after the key of the spec that holds it."""
    if spec.compare is not None:
        yield "compare", spec.compare
    for key, names in (("keep", spec.keep), ("by", spec.by), ("pair_by", spec.pair_by or [])):
        yield from ((key, name) for name in names)
    for name, outcome in spec.outcomes.items():
        yield "outcomes", name
        for control in outcome.controls:
            yield f"outcomes.{name}.controls", control
        if outcome.above_median is not None:
            yield f"outcomes.{name}.above_median", outcome.above_median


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


class Objectives(Objective):
    """The result that a sweep seeks to improve, and any that it trades against it."""

    trade_off: dict[str, Goal] = Field(default={})
    """Further results, each with its goal. The search then looks for the Pareto front."""

    @field_validator("trade_off", mode="before")
    @classmethod
    def _each_has_a_goal(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or None in given.values():
            raise ValueError("each result needs a goal, as in {latency: minimize}.")
        if info.data.get("metric") in given:
            raise ValueError("the objective's own metric is no trade-off. Name another result.")
        return given

    @property
    def each(self) -> list[Objective]:
        goals = {self.metric: self.goal} | self.trade_off
        return [Objective(metric=metric, goal=goal) for metric, goal in goals.items()]


class Searched(Block):
    """What a search could choose for one parameter: a range, or else listed values."""

    parameter: str
    """Its column."""
    where: dict[str, Any] = Field(default={})
    """The value of another column in the runs that this holds for. By default it holds for all."""
    low: float | None = None
    """The least value of a range."""
    high: float | None = None
    """The greatest value of a range."""
    log: bool = False
    """Whether the range was drawn evenly in the logarithm."""
    values: list[Any] = Field(default=[])
    """The listed values."""


class StoppingRule(Block):
    """A sweep's `stop`, and what has come of it."""

    outcome: str
    """The result that it tests."""
    compare: str
    """The column whose arms it tests."""
    margin: float | None = Field(default=None, gt=0)
    """A difference within ± this is as good as none."""
    planned: list[Annotated[int, Field(ge=1)]] = Field(min_length=1)
    """How many draws each look was to take."""
    taken: list[int] = Field(default=[])
    """The same, of the looks so far."""
    reason: Literal["better", "worse", "equivalent", "inconclusive"] | None = None
    """What the last of them decided."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        in_order = [draws for draws in sorted(set(self.planned)) if draws in self.taken]
        if self.taken != in_order or (self.reason and not self.taken):
            raise ValueError("`taken` must list some of the `planned` looks, in order.")
        return self

    @property
    def shares(self) -> list[float]:
        return [draws / max(self.planned) for draws in self.taken]


class Design(Block):
    """How the runs were made, which a table alone does not say. Names are those of its columns."""

    parameters: Names = Field(default=[])
    """The columns that were set before training."""
    fixed: Names = Field(default=[])
    """Those that were set too, but not varied. They are never taken for results."""
    run: Names | None = None
    """In a table with several rows for a run, the columns that name it. [] if each row is a run."""
    step: str | None = None
    """In such a table, the column that counts a run's steps."""
    best_step: Objective | None = None
    """The curve whose best step gives the best/… results."""
    grid: Names = Field(default=[])
    """The parameters whose every value ran with every `draw`."""
    space: list[Searched] = Field(default=[])
    """What the search could choose from."""
    tune: Names = Field(default=[])
    """Those of the grid whose best value is chosen, beside the drawn ones."""
    average_over: Names = Field(default=[])
    """Those over whose values a setting's score is averaged, beside a `seed` or `fold`."""
    tuned_for: Names = Field(default=[])
    """The columns for each of whose combinations a best setting was chosen, to be confirmed."""
    start: int = Field(default=0, ge=0)
    """How many of the first draws were given, and not drawn."""
    sobol: bool = False
    """Whether the draws were spread evenly, so that they are not independent."""
    adaptive: bool | None = None
    """Whether parameters were chosen in the light of earlier results. By default, if by Optuna."""
    pruning: bool = False
    """Whether runs could be stopped early for doing badly."""
    objective: Objectives | None = None
    """What the sweep sought."""
    unconfirmed: Names = Field(default=[])
    """The parameters that the code may have ignored, which may include `seed`."""
    versions: Names = Field(default=[])
    """The columns that say which code or data each run had."""
    seconds_per_run: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The mean time of a run that ended, whether or not it finished."""
    extended_from: int | None = Field(default=None, ge=1)
    """How many runs were planned at an earlier analysis, if fewer than now."""
    extend_on: str | None = None
    """The length of training, if some runs continued others that had a lower one."""
    stop: StoppingRule | None = None
    """The rule by which the sweep could end early."""
