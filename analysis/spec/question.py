"""The `analysis` block: what to compare, on which runs, and on which outcomes."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from analysis.spec.blocks import Block, Goal, Names, each_once
from analysis.spec.conditions import Condition, OneOf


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
    """Columns that the effect may depend on."""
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
            value = dict.fromkeys(each_once(list(value)))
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
