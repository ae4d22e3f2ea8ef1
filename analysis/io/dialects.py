"""What each tool calls the columns of its table of runs, and which header a name means."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from analysis.io.cells import fold

Role = Literal["params", "results", "tags"]

VERSIONS = ("run.code", "run.data")
"""The columns that a sweep's table gains where its runs' code or data differ."""
SECONDS = "run.seconds"
EARLIER = "run.earlier"
_COSTS = (SECONDS, "run.device")
TOOL = "run.tool"
"""The column in which a pooled table remembers which other tool made each run."""

_PREFIXES: dict[str, Role] = {
    **dict.fromkeys(["params.", "params/", "config/", "config."], "params"),
    **dict.fromkeys(["hparams.", "hyperparameters."], "params"),
    **dict.fromkeys(["results.", "metrics.", "summary.", "summary/"], "results"),
    "tags.": "tags",
}
_UNNAMED = re.compile(r"(unnamed:|column)_[0-9]+")  # usually an index that pandas saved


@dataclass(frozen=True, eq=False)
class Dialect:
    """Every column's name here is folded."""

    tool: str
    fits: Callable[[frozenset[str]], bool]
    keys: tuple[str, ...]
    """The columns that may tell one run from another, best first."""
    status: tuple[str, ...] = ("status", "state")
    seconds: str | None = None
    bookkeeping: frozenset[str] = frozenset()
    prefixes: Mapping[str, Role] = field(default_factory=dict)
    """Those that are prefixes in this tool's tables only: elsewhere, `value_loss` is a name."""
    is_download: bool = False
    """Whether it lists parameters, then results, each in sorted order and with no prefix."""
    has_own_keys: bool = False
    """Whether no two runs anywhere share a key. Optuna's trial 0 is in every study."""

    def split(self, header: str) -> tuple[Role | None, str]:
        """What a header's prefix says that it holds, and the name after it.

        >>> OPTUNA.split("params_lr"), ANYONES.split("Metrics.loss"), ANYONES.split("value_loss")
        (('params', 'lr'), ('results', 'loss'), (None, 'value_loss'))
        """
        for prefix, role in (*_PREFIXES.items(), *self.prefixes.items()):
            start, name = header[: len(prefix)], header[len(prefix) :]
            if name and start.lower().replace(" ", "_") == prefix:
                return role, name
        return None, header

    def is_bookkeeping(self, header: str) -> bool:
        name = fold(header)
        own = {*self.keys, *self.status, *self.bookkeeping}
        if name in own or _UNNAMED.fullmatch(name):
            return True
        return name.startswith(("_", "system_attrs_", "tags.mlflow."))


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _any_starts(names: Iterable[str], *prefixes: str) -> bool:
    return any(name.startswith(prefixes) for name in names)


SWEEPLAB = Dialect(
    "sweeplab",
    lambda names: names >= _names("trial draw seed status"),
    keys=("trial",),
    status=("status",),
    bookkeeping=frozenset({"draw", "seed", "sweep", TOOL, EARLIER, *VERSIONS, *_COSTS}),
    has_own_keys=True,
)
MLFLOW = Dialect(
    "MLflow",
    lambda names: "run_id" in names and _any_starts(names, "params.", "metrics."),
    keys=("run_id",),
    status=("status",),
    bookkeeping=_names("experiment_id artifact_uri start_time end_time"),
    has_own_keys=True,
)
MLFLOW_DOWNLOAD = Dialect(
    "MLflow",
    lambda names: names >= _names("run_id start_time duration status"),
    keys=("run_id",),
    status=("status",),
    seconds="duration",
    bookkeeping=_names("start_time duration name source_type source_name user"),
    is_download=True,
    has_own_keys=True,
)
WANDB_DOWNLOAD = Dialect(
    "W&B",
    lambda names: "name" in names and len(names & _names("state created runtime sweep")) > 1,
    keys=("id", "name"),
    status=("state",),
    seconds="runtime",
    bookkeeping=_names(
        "notes user tags created updated end_time runtime sweep agent group job_type hostname "
        "description commit github gpu_count gpu_type"
    ),
    is_download=True,
)
OPTUNA = Dialect(
    "Optuna",
    lambda names: _any_starts(names, "params_") and bool(names & _names("number state value")),
    keys=("number",),
    status=("state",),
    seconds="duration",
    bookkeeping=_names("datetime_start datetime_complete duration"),
    prefixes={
        "params_": "params",
        **dict.fromkeys(["user_attrs_", "values_", "value_"], "results"),
    },
)
TUNE = Dialect(
    "Tune",
    lambda names: "trial_id" in names and _any_starts(names, "config/", "training_iteration"),
    keys=("trial_id",),
    status=("status",),
    seconds="time_total_s",
    bookkeeping=_names(
        "timestamp checkpoint_dir_name should_checkpoint done training_iteration date pid logdir "
        "time_this_iter_s time_total_s hostname node_ip time_since_restore experiment_tag "
        "iterations_since_restore timesteps_since_restore experiment_id"
    ),
    has_own_keys=True,
)
SCIKIT_LEARN = Dialect(
    "scikit-learn",
    lambda names: _any_starts(names, "param_") and _any_starts(names, "mean_test_"),
    keys=("trial",),
    prefixes={"param_": "params"},
)
_TOOLS = (MLFLOW_DOWNLOAD, MLFLOW, OPTUNA, TUNE, WANDB_DOWNLOAD, SCIKIT_LEARN)
DURATIONS = [tool.seconds for tool in _TOOLS if tool.seconds]
POOLED = Dialect(
    "",
    lambda names: names >= _names("sweep trial status"),
    keys=("trial",),
    status=("status",),
    bookkeeping=SWEEPLAB.bookkeeping.union(*(tool.bookkeeping for tool in _TOOLS)),
)
ANYONES = Dialect(
    "", lambda _: True, keys=("trial",), bookkeeping=_names("draw seed sweep").union(_COSTS)
)


def dialect_of(headers: Iterable[object]) -> Dialect:
    return _dialect_of(tuple(map(str, headers)))


@functools.lru_cache(maxsize=16)
def _dialect_of(headers: tuple[str, ...]) -> Dialect:
    names = frozenset(map(fold, headers))
    return next(each for each in (SWEEPLAB, POOLED, *_TOOLS, ANYONES) if each.fits(names))


def matches(headers: Sequence[str], name: str, dialect: Dialect) -> list[int]:
    """The places of the headers that fit `name` best. More than one makes it ambiguous.

    >>> headers = ["params.loss", "metrics.loss", "metrics.Top 1"]
    >>> [matches(headers, name, ANYONES) for name in ("loss", "results.loss", "top_1", "lr")]
    [[0, 1], [1], [2], []]
    """
    return next(filter(None, _ever_looser(headers, name, dialect)), [])


def _ever_looser(headers: Sequence[str], name: str, dialect: Dialect) -> Iterator[list[int]]:
    yield [at for at, header in enumerate(headers) if header == name]
    parts = [dialect.split(header) for header in headers]
    yield [at for at, (_, short) in enumerate(parts) if short == name]
    yield [at for at, header in enumerate(headers) if fold(header) == fold(name)]
    yield [at for at, (_, short) in enumerate(parts) if fold(short) == fold(name)]
    # The name has a prefix that the header spells otherwise, or lacks.
    role, rest = (OPTUNA if name.startswith(("params_", "user_attrs_")) else ANYONES).split(name)
    for wanted in (role, None) if role else ():
        for spell in (str, fold):
            yield [at for at, (r, s) in enumerate(parts) if (r, spell(s)) == (wanted, spell(rest))]
    for key in dialect.keys if name == "trial" else ():
        yield [at for at, header in enumerate(headers) if fold(header) == key][:1]
