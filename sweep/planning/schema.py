"""The keys of a sweep file, and what each may hold."""

import math
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    model_validator,
)

from analysis import Design, Spec
from sweep.complaints import Complaint
from sweep.planning.blocks import Block, Number, Whole
from sweep.planning.conditions import Condition
from sweep.planning.distributions import Axis, Distribution
from sweep.planning.objective import Objective, OptionalPruning
from sweep.store.folder import check_name
from sweep.store.places import check_storage
from sweep.values import as_text

_OrEmpty = BeforeValidator(lambda value: {} if value is None else value)


def _gpu(value: Any) -> float | Literal["auto"]:
    if value == "auto":
        return "auto"
    is_amount = type(value) in (int, float) and 0 <= value < math.inf
    if not is_amount or 0 < value < 0.001 or (value > 1 and value % 1):
        raise ValueError("this must be `auto`, a whole number of GPUs, or a fraction of one GPU.")
    return float(value)


def _name(value: Any) -> Any:
    return check_name(str(value)) if type(value) in (str, int) else value


def _command(value: Any) -> list[str] | None:
    if value is None:
        return None
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("a quote or backslash is left open. Close it.") from None
    if not isinstance(words, list) or not words or words[0] == "":
        raise ValueError("this needs a program and its arguments, as in [python, train.py].")
    return [_argument(word) for word in words]


def _argument(word: Any) -> str:
    if isinstance(word, dict) and list(word.values()) == [None]:  # as YAML reads {seed}
        return f"{{{next(iter(word))}}}"
    if isinstance(word, list | dict | bool | None):
        raise ValueError(f"YAML reads one argument as {as_text(word)}. Put it in quotes.")
    return str(word)


def _rules(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, dict) else value


class Resources(Block):
    cpu: Number = Field(default=1, ge=0.001)
    gpu: Annotated[float | Literal["auto"], PlainValidator(_gpu)] = "auto"


class AnalysisFile(BaseModel):
    """The part of a sweep file that re-analysis reads."""

    analysis: Spec | None = None
    search: Literal["random", "sobol", "tpe"] = "random"
    objective: Objective | None = None
    pruning: OptionalPruning = None
    notes: list[str] = []
    provenance: dict[str, str] = {}
    design: Design | None = None
    """As `provenance`, written by `sweep export` for the report on an exported table."""

    @property
    def is_adaptive(self) -> bool:
        return self.search == "tpe"

    @property
    def is_pruned(self) -> bool:
        return self.pruning is not None

    @property
    def compared(self) -> str | None:
        """The parameter whose values are the arms."""
        factor = self.analysis and self.analysis.compare
        return factor.removeprefix("params.") if factor else None


class SweepFile(AnalysisFile, Block):
    name: Annotated[str, BeforeValidator(_name)]
    study: str | None = None
    command: Annotated[list[str] | None, PlainValidator(_command)] = None
    seed: Whole = 0
    samples: Whole = Field(default=1, ge=1)
    fixed: Annotated[dict[str, Any], _OrEmpty] = {}
    grid: Annotated[dict[str, Axis], _OrEmpty] = {}
    random: Annotated[dict[str, Distribution], _OrEmpty] = {}
    when: Annotated[dict[str, Condition], _OrEmpty] = {}
    exclude: Annotated[list[Condition], BeforeValidator(_rules)] = []
    resources: Annotated[Resources, _OrEmpty] = Resources()
    retries: Whole = Field(default=2, ge=0)
    timeout: Number | None = Field(default=None, gt=0, le=1e9)
    version: Whole = 1
    storage: Annotated[str, AfterValidator(check_storage)] | None = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.study is None and self.command is None:
            fix = "Add `study: file.py:function`, or `command: [python, train.py]`."
            raise Complaint(("study",), f"nothing says what to run. {fix}")
        if self.study is not None and self.command is not None:
            raise Complaint(("command",), "a sweep runs a `study` or a `command`. Keep one.")
        for name in (*self.grid, *self.random):
            first, *others = self.sections_of(name)
            if others:
                problem = f"`{name}` is given twice, under `{first}` and `{others[0]}`. Keep one."
                raise Complaint((others[0], name), problem)
        for key, is_used in (("search", self.is_adaptive), ("pruning", self.is_pruned)):
            if is_used and self.objective is None:
                fix = "Add it, as in `objective: {metric: loss, goal: minimize}`."
                raise Complaint((key,), f"this needs an objective to judge trials by. {fix}")
        if self.search != "random" and not self.random:
            problem = f"{self.search} chooses the values under `random`, and there are none."
            raise Complaint(("search",), f"{problem} Move parameters there, or remove `search`.")
        if self.is_adaptive and self.compared in self.random:
            raise Complaint(
                ("random", str(self.compared)),
                "tpe would favour one of the compared arms. Move this to `grid`, where each "
                "value gets a search of its own with an equal budget.",
            )
        return self

    @property
    def target(self) -> str | tuple[str, ...]:
        """What a trial runs: the study as written, or the command."""
        return tuple(self.command) if self.command else str(self.study)

    @property
    def settled(self) -> tuple[str, ...]:
        """The statuses of trials that do not run again."""
        return ("finished", "pruned") if self.is_pruned else ("finished",)

    def sections_of(self, parameter: str) -> list[str]:
        return [name for name in ("fixed", "grid", "random") if parameter in getattr(self, name)]
