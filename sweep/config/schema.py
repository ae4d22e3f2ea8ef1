"""The keys of a sweep file, what each may hold, and the same as a JSON Schema for editors."""

import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    PrivateAttr,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from analysis.best_step import curve_name, named_means
from analysis.errors import did_you_mean
from analysis.ranking import Roles, roles_of
from analysis.spec import Design, Names, Objective, Objectives, Spec, named_columns
from analysis.validation import Complaint
from sweep.config.blocks import Also, Block, Condition, Number, Whole
from sweep.config.command import NO_FLAGS
from sweep.config.distributions import Axis, Distribution, listed_values
from sweep.config.policies import Duration, OptionalConfirm, OptionalPruning, OptionalStop
from sweep.store.best_step import PREFIX, STEP
from sweep.store.folder import check_name
from sweep.store.plan import CELL
from sweep.store.state import Record
from sweep.store.storage import check_storage
from sweep.values import as_text, digest

RANDOM_DRAWS = 10
"""How many trials of a cell must have ended before its search adapts."""


SECTIONS = ("fixed", "grid", "cells", "random")

_COUNTS = ("trials", "n_trials", "num_trials", "num_samples", "runs", "run_cap", "seeds", "repeats")
_SPACES = ("parameters", "params", "param_space", "search_space", "hyperparameters")
_MEANT = (
    dict.fromkeys(_COUNTS, "Did you mean `samples`, the number of draws?")
    | dict.fromkeys(_SPACES, "Parameters go under `fixed`, `grid` or `random`.")
    | dict.fromkeys(("program", "script"), "Did you mean `command`?")
    | dict.fromkeys(("metric", "goal", "direction"), "Write `objective: {metric: …, goal: …}`.")
)


def advice(key: str, file: Mapping[str, Any], known: Sequence[str]) -> str:
    """What to write in place of the unknown `key`."""
    for section in SECTIONS:
        if isinstance(block := file.get(section), dict) and key in block:
            shape = "" if section == "fixed" else " For one value, give it a list of one."
            return f"Did you mean `{section}.{key}`?{shape}"
    return (
        _MEANT.get(key)
        or did_you_mean(key, known).strip()
        or f"A parameter goes under a block, as in `fixed.{key}`. The keys are: {', '.join(known)}."
    )


_T = TypeVar("_T")
_OrEmpty = Annotated[
    _T, BeforeValidator(lambda value: {} if value is None else value), Also("null")
]
_Gpus = float | Literal["auto"]


def _gpu(value: Any) -> _Gpus:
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


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}.") from None
    if groups != 1:
        fix = r"Put the number alone in brackets, as in 'loss: (\S+)'"
        raise ValueError(f"the pattern has {groups or 'no'} groups, and needs one. {fix}.")
    return text


def _texts(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


_Text = Annotated[str, Field(pattern=r"^[^\x00]+$")]
_Texts = Annotated[list[_Text], BeforeValidator(_texts), Also("string", "null")]


def _result_files(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        if pattern.startswith(("/", "~")) or "**" in pattern.replace("**/", ""):
            raise ValueError("give a path from the sweep file's folder, such as logs/**/*.csv.")
        if not pattern.lower().endswith((".json", ".yaml", ".yml", ".jsonl", ".csv", ".tsv")):
            raise ValueError(f"`{pattern}` must end in .json, .yaml, .jsonl, .csv or .tsv.")
    return patterns


def _rules(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, dict) else value


def _cells(value: Any) -> Any:
    if isinstance(value, dict) and all(isinstance(v, dict | None) for v in value.values()):
        return list(value.values())
    if value is not None and not isinstance(value, list):
        raise ValueError(
            "this needs a list of settings, as in [{width: 64, depth: 2}, …], or a name for "
            "each, as in {small: {width: 64}, …}."
        )
    return value or []


class Resources(Block):
    cpu: Number = Field(default=1, ge=0.001)
    """Cores, or a fraction of one."""
    gpu: Annotated[_Gpus, PlainValidator(_gpu, json_schema_input_type=_Gpus)] = "auto"
    """GPUs, or a fraction of one. `auto` takes the study's share, if there is a GPU."""


class AnalysisFile(BaseModel):
    """The part of a sweep file that re-analysis reads."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    analysis: Spec | None = None
    """What to compare, on which runs, and on which outcomes."""
    search: Literal["random", "sobol", "tpe", "bayes"] = "random"
    """How the values under `random` are chosen."""
    objective: Objectives | None = None
    """The result to minimize or maximize."""
    tune: Names = []
    """The parameters of the grid whose best value is to be chosen, beside those under `random`."""
    average_over: Names = []
    """Those over whose values a setting's score is averaged, beside a grid's `seed` or `fold`."""
    best_step: Objective | None = None
    """Adds each curve's value at the best step of this one to the results, as best/NAME."""
    pruning: OptionalPruning = None
    """Stop trials that fall behind: true, or settings."""
    notes: list[str] = []
    """Notes for the top of the report."""
    not_secret: _Texts = []
    """Parameters, results or keys such as `command` whose values only look like secrets."""
    provenance: dict[str, str] = {}
    """Where the runs came from. `sweep export` writes this."""
    design: Design | None = None
    """How the runs were made. `sweep export` writes this."""

    @property
    def is_adaptive(self) -> bool:
        return self.search in ("tpe", "bayes")

    @property
    def is_pruned(self) -> bool:
        return self.pruning is not None

    def curve_of(self, result: str) -> str:
        """The curve that a result comes from, if any does."""
        return result if result.startswith(PREFIX) and not self.best_step else curve_name(result)

    @property
    def curve_means(self) -> list[str]:
        return named_means(self.analysis, self.objective)

    @property
    def compared(self) -> str | None:
        """The parameter whose values are the arms."""
        factor = self.analysis and self.analysis.compare
        return factor.removeprefix("params.") if factor else None


class SweepFile(AnalysisFile, Block):
    """What to run, with which parameters, and what to compare afterwards."""

    name: Annotated[str, BeforeValidator(_name), Also("integer")]
    """Names the sweep in the store and in MLflow. By default, the file's name."""
    study: str | None = None
    """A registered name, package.module:function or file.py:function."""
    command: Annotated[
        list[str] | None, PlainValidator(_command, json_schema_input_type=list[Any] | str | None)
    ] = None
    """In place of `study`, a program and its arguments. No shell reads it."""
    metrics: _OrEmpty[dict[str, Annotated[str, AfterValidator(_pattern)]]] = {}
    """For output that is not read by itself, a regular expression with one group for each name."""
    config: _Text | None = None
    """The program's own YAML, JSON or TOML file. Each trial's copy of it holds the parameters."""
    results: Annotated[_Texts, AfterValidator(_result_files)] = []
    """Files that the program writes: JSON or YAML for results, JSON Lines or CSV for curves."""
    shared: _Texts = []
    """Files and folders that all trials use in place, such as a download cache."""
    secrets: _Texts = []
    """The names of environment variables that trials need, also on a cluster. They are masked."""
    seed: Whole = 0
    """Decides every draw and every trial's seed."""
    samples: Whole = Field(default=1, ge=1)
    """The number of draws."""
    fixed: _OrEmpty[dict[str, Any]] = {}
    """One value for each parameter."""
    grid: Annotated[_OrEmpty[dict[str, Axis]], Also("string")] = {}
    """A list for each parameter, or a nest file's path. Every combination runs with every draw."""
    cells: Annotated[
        list[_OrEmpty[dict[str, Any]]], BeforeValidator(_cells), Also("object", "null")
    ] = []
    """Settings listed outright, or by name. Each runs with every combination of `grid`."""
    random: Annotated[_OrEmpty[dict[str, Distribution]], Also("string")] = {}
    """For each parameter, a list or a range to draw from. Or a nest file's path."""
    start: Annotated[list[dict[str, Any]], BeforeValidator(_rules), Also("object", "null")] = []
    """Settings to try first. What they leave out is drawn, and they count towards `samples`."""
    when: _OrEmpty[dict[str, Condition]] = {}
    """For a parameter, the values that others must have for it to apply."""
    exclude: Annotated[list[Condition], BeforeValidator(_rules), Also("object", "null")] = []
    """Combinations of values that must not run."""
    confirm: OptionalConfirm = None
    """After the search, run each cell's best setting on fresh seeds."""
    stop: OptionalStop = None
    """End the sweep once the answer for one outcome is known."""
    extend_on: str | None = None
    """The parameter that says how long to train. Raising it continues the finished trials."""
    time_budget: Duration = None
    """How long one `sweep run` may take, as in 2h, 90m, or in seconds."""
    resources: _OrEmpty[Resources] = Resources()
    """What one trial takes."""
    retries: Whole = Field(default=2, ge=0)
    """Further attempts after a failure, in each `sweep run`."""
    timeout: Number | None = Field(default=None, gt=0, le=1e9)
    """Seconds for one attempt."""
    version: Whole = 1
    """Raise it to run everything afresh, as after fixing a bug."""
    storage: Annotated[str, AfterValidator(check_storage)] | None = None
    """Where checkpoints go on a cluster: a path that all nodes share, or s3://…"""

    _cell_names: list[str] = PrivateAttr(default=[])

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in given:
            if key not in cls.model_fields:
                fix = advice(key, given, sorted(cls.model_fields))
                raise Complaint((key,), f"unknown key `{key}`. {fix}")
        return given

    @model_validator(mode="wrap")
    @classmethod
    def _keeping_names(cls, given: dict[str, Any], read: ModelWrapValidatorHandler[Self]) -> Self:
        """`cells` is read as a list either way. The checks below run after this."""
        file, cells = read(given), given.get("cells")
        file._cell_names = list(cells) if isinstance(cells, dict) else []  # noqa: SLF001
        return file

    @property
    def cell_names(self) -> list[str]:
        """The keys of `cells`, if it has any."""
        return self._cell_names

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.study is None and self.command is None:
            fix = "Add `study: file.py:function`, or `command: [python, train.py]`."
            raise Complaint(("study",), f"nothing says what to run. {fix}")
        if self.study is not None and self.command is not None:
            raise Complaint(("command",), "a sweep runs a `study` or a `command`. Keep one.")
        if self.config and not self.command:
            raise Complaint(
                ("config",), "this is for a `command`. A study gets its parameters itself."
            )
        for name in (*self.axes, *self.random):
            first, *others = self.sections_of(name)
            if others:
                problem = f"`{name}` is given twice, under `{first}` and `{others[0]}`. Keep one."
                if first == "fixed" and others[0] != "cells":
                    pinned = shlex.quote(f"{others[0]}.{name}=[{as_text(self.fixed[name])}]")
                    problem += f" To pin it for a run: --set {pinned}"
                raise Complaint((others[0], name), problem)
        firsts: dict[str, int] = {}
        for number, cell in enumerate(self.cells):
            if firsts.setdefault(digest(cell), number) != number:
                problem = "this setting is listed twice. To repeat runs, raise `samples`."
                raise Complaint(("cells", self.cell_key(number)), problem)
        uses = {"search": self.is_adaptive, "pruning": self.pruning, "confirm": self.confirm}
        for key, is_used in uses.items():
            if is_used and self.objective is None:
                fix = "Add it, as in `objective: {metric: loss, goal: minimize}`."
                raise Complaint((key,), f"this needs an objective to judge trials by. {fix}")
        if self.pruning and self.objective and self.objective.trade_off:
            problem = "this would stop the trials that are poor on one goal and good on another."
            raise Complaint(("pruning",), f"{problem} Remove it, or `objective.trade_off`.")
        if self.search != "random" and not self.random:
            problem = f"{self.search} chooses the values under `random`, and there are none."
            raise Complaint(("search",), f"{problem} Move parameters there, or remove `search`.")
        if self.is_adaptive and self.compared in self.random:
            raise Complaint(
                ("random", str(self.compared)),
                f"{self.search} would favour one of the compared arms. Move this to `grid`, where "
                "each value gets a search of its own with an equal budget.",
            )
        for name in filter(None, [self.compared, *self.by]) if self.confirm else ():
            if name in self.random and not (
                name == self.compared and listed_values(self.random[name])
            ):
                problem = f"`confirm` needs a best setting for each `{name}`. Move it to `grid`."
                raise Complaint(("random", name), problem)
        if self.confirm and self.compared and self.confirm.samples < 2:
            raise Complaint(("confirm", "samples"), "comparing the winners takes at least 2.")
        return self

    @model_validator(mode="after")
    def _can_stop(self) -> Self:
        if not self.stop:
            return self
        outcomes = list(self.analysis.outcomes) if self.analysis else []
        outcomes = outcomes or ([self.objective.metric] if self.objective else [])
        if not self.compared or len(self.values_of(self.compared)) < 2:
            fix = "Name a parameter with two or more listed values under `analysis.compare`."
            raise Complaint(("stop",), f"this tests arms against each other. {fix}")
        if (name := self.stop.outcome) not in outcomes:
            fix = did_you_mean(name, outcomes) or " Add it to `analysis.outcomes`."
            raise Complaint(("stop", "outcome"), f"`{name}` is not compared.{fix}")
        if (self.is_adaptive or self.pruning) and not self.confirm:
            kind = "the search is adaptive" if self.is_adaptive else "pruning drops runs"
            fix = "Add `confirm`, whose runs it then tests."
            raise Complaint(("stop",), f"{kind}, so a test of its runs would not hold. {fix}")
        if (samples := (self.confirm or self).samples) < 2 * self.stop.looks:
            raise Complaint(
                ("stop", "looks"),
                f"each look needs 2 more draws, so {self.stop.looks} need {2 * self.stop.looks}, "
                f"and there are {samples}. Lower `looks`, or raise "
                f"`{'confirm.' * bool(self.confirm)}samples`.",
            )
        return self

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each parameter of `grid` and of `cells`."""
        names = self.set_by_cells
        return {n: listed_values([c[n] for c in self.cells if n in c]) for n in names} | self.grid

    @cached_property
    def varied_axes(self) -> list[str]:
        shared = {*self.grid, *(n for n in self.axes if all(n in cell for cell in self.cells))}
        return [name for name, axis in self.axes.items() if len(axis) > 1 or name not in shared]

    @cached_property
    def roles(self) -> Roles:
        apart = self.arm_and_tasks
        roles = roles_of([*self.axes], [*self.random], apart, self.tune, self.average_over)
        # Under `cells`, a parameter such as a fold's file may go one to one with the repeat.
        repeats = [digest([cell.get(name) for name in roles.repeats]) for cell in self.cells]
        alike = []
        for name in {n for cell in self.cells for n in cell} - {*apart, *self.tune, *roles.repeats}:
            values = [digest(cell.get(name)) for cell in self.cells]
            if 1 < len({*values}) == len({*repeats}) == len({*zip(values, repeats, strict=True)}):
                alike.append(name)
        alike = alike if roles.folds or {*roles.tuned} - {*alike} else []
        return roles_of([*self.axes], [*self.random], apart, self.tune, self.average_over + alike)

    @cached_property
    def group_names(self) -> list[str]:
        """Trials compete, to be pruned or to be the best, only if they agree in these."""
        varied = [*self.varied_axes, *filter(self.values_of, self.random)]
        apart = [name for name in varied if name in (*self.arm_and_tasks, *self.roles.unclear)]
        return list(dict.fromkeys([*self._parameters([self.compared]), *apart]))

    @cached_property
    def arm_and_tasks(self) -> list[str]:
        return self._parameters([self.compared, *self.by])

    def _parameters(self, columns: Iterable[str | None]) -> list[str]:
        """A cell's name is no parameter. It stands for those that the cells set."""
        standing = {CELL: self.set_by_cells} if self.cell_names else {}
        return [name for each in columns if each for name in standing.get(each, [each])]

    def columns_for(self, parameters: Iterable[str]) -> list[str]:
        """The reverse, where the names are the arms or the tasks."""
        is_named = self.cell_names and CELL in (self.compared, *self.by)
        named = (CELL if is_named and name in self.set_by_cells else name for name in parameters)
        return list(dict.fromkeys(named))

    @cached_property
    def set_by_cells(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell))

    def cell_key(self, number: int) -> int | str:
        """Where it is under `cells`."""
        return self.cell_names[number] if self.cell_names else number

    @cached_property
    def tuned(self) -> list[str]:
        """The parameters in which the settings of a group differ."""
        varied = {*self.varied_axes, *self.random} - {*self.group_names}
        return [name for name in self.roles.tuned if name in varied]

    @property
    def by(self) -> list[str]:
        return [name.removeprefix("params.") for name in self.analysis.by] if self.analysis else []

    def values_of(self, parameter: str) -> list[Any]:
        """All that it may be, or none if they are not listed."""
        if parameter == CELL and self.cell_names:
            return self.cell_names
        if parameter in self.fixed:
            return [self.fixed[parameter]]
        return listed_values(self.axes.get(parameter) or self.random.get(parameter, []))

    @property
    def target(self) -> str | tuple[str, ...]:
        """What a trial runs: the study as written, or the command."""
        if not self.command:
            return str(self.study)
        return (*self.command, NO_FLAGS) if self.config else tuple(self.command)

    @property
    def confirming(self) -> Self:
        """As it holds for the confirming runs."""
        return self.model_copy(update={"search": "random", "pruning": None})

    def is_settled(self, record: Record) -> bool:
        """Whether its trial is not to run again."""
        stays_pruned = record.status == "pruned" and (self.is_pruned or record.is_stopped)
        return stays_pruned or record.status == "finished"

    @property
    def metric_names(self) -> list[str]:
        """The curves and results that the file speaks of, which are looked for in loose text."""
        names = [goal.metric for goal in (self.objective, self.best_step) if goal]
        names += self.objective.trade_off if self.objective else []
        names += [self.pruning.curve] if self.pruning and self.pruning.curve else []
        names += [name for _, name in named_columns(self.analysis)] if self.analysis else []
        own = [STEP, CELL] if self.cell_names else [STEP]
        names = [name for name in names if not self.sections_of(name) and name not in own]
        return sorted({curve_name(name.removeprefix("results.")) for name in names})

    @property
    def asked(self) -> dict[str, str]:
        """Each name that a trial's output is searched for, with any pattern."""
        return dict.fromkeys(self.metric_names if self.command else (), "") | self.metrics

    def sections_of(self, parameter: str) -> list[str]:
        blocks: list[list[Any]] = [[self.fixed], [self.grid], self.cells, [self.random]]
        named = zip(SECTIONS, blocks, strict=True)
        return [name for name, each in named if any(parameter in block for block in each)]


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """Editors insert a default, which is of no use where it only stands for absence."""
        default = schema.get("default")
        is_telling = isinstance(default, str | int | float) and default not in (-inf, inf)
        return (
            super().default_schema(schema) if is_telling else self.generate_inner(schema["schema"])
        )


def json_schema() -> dict[str, Any]:
    schema = SweepFile.model_json_schema(schema_generator=_ForEditors)
    del schema["required"]  # only `name`, for which the file's own stands in
    for block in schema["$defs"].values():
        if "description" in block:  # later paragraphs are for Python's users
            block["description"] = block["description"].partition("\n\n")[0]
    return schema | {"$schema": _ForEditors.schema_dialect, "title": "A sweep file of sweeplab"}
