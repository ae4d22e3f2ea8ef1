"""What a table says about its runs, in the same words whichever tool wrote it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Floats, Labels, Mask
from analysis.errors import InputError
from analysis.io import dialects
from analysis.io.cells import fold
from analysis.io.dialects import MLFLOW, OPTUNA, POOLED, SWEEPLAB, TUNE, Dialect, dialect_of
from analysis.io.tables import NOTES
from analysis.io.values import as_number, label, spelling
from analysis.ranking import is_repeat
from analysis.runs.columns import find_column, read_column, short_name
from analysis.runs.kinds import find_kinds
from analysis.runs.statuses import ENDED, run_statuses, unread_status
from analysis.runs.tidying import parent_rows
from analysis.wording import listed

_SUMMARIES = {"mean", "avg", "average", "median", "sd", "std", "stdev", "sem", "min", "max"}
_VERSIONS = (*dialects.VERSIONS, "tags.mlflow.source.git.commit", "commit")
# The units of MLflow's download.
_SECONDS_IN = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(rf"([0-9.]+)({'|'.join(_SECONDS_IN)})")


@dataclass(frozen=True, eq=False)
class Origin:
    """Columns go by their headers.

    Attributes:
        status: For each run, finished, pending, running, failed or pruned, or else why it is not
            analysed.
        is_earlier: For each run, whether it was drawn for an earlier plan of its sweep.
        is_run_table: Whether a sweep wrote the table.
        has_optunas_runs: Whether Optuna made any of them, with a sampler that it does not name.
        parameters: The columns that were set before training.
        knows_parameters: Whether the table marks them or a design lists them.
        guess: A sentence that says so, if the table does not mark them and they were guessed.
        results: The other columns of numbers, without the tool's own.
        versions: The columns that say which code or data each run had.
        seconds: The time of each run that ended, or NaN.
        notes: What a reader should know about this tool's runs.
    """

    status: Labels
    is_earlier: Mask
    is_run_table: bool
    has_optunas_runs: bool
    parameters: list[str]
    knows_parameters: bool
    guess: str
    results: list[str]
    versions: list[str]
    seconds: Floats
    notes: list[str]

    @property
    def seconds_per_run(self) -> float | None:
        return self.mean_seconds(True)

    def mean_seconds(self, among: Mask | bool) -> float | None:
        known = self.seconds[np.isfinite(self.seconds) & among]
        return float(known.mean()) if len(known) else None


def read_origin(runs: pd.DataFrame, outcomes: Sequence[str] = ()) -> Origin:
    """`runs` is tidy. `outcomes` decides whether nested runs or their parents are analysed."""
    dialect = dialect_of(runs.columns)
    _refuse_chart(runs)
    places = [place for name in outcomes if (place := find_column(runs, name)) is not None]
    status = run_statuses(runs)
    parameters, results, is_guess = find_kinds(runs, places)
    notes: list[str] = []
    if dialect is MLFLOW:
        status, notes = _one_level(runs, status, places)
    if dialect is TUNE:
        notes = list(_stopped_early(runs))
    if dialect is not SWEEPLAB:
        status = np.where(_are_summaries(runs), "a summary of other runs", status)
        notes += unread_status(runs)
    if dialect.has_own_keys:
        notes += _repeated_keys(runs)
    names = ", ".join(short_name(runs, header) for header in parameters)
    measured = listed([short_name(runs, header) for header in results])
    guess = (
        f"The table does not say which columns are parameters. These were taken to be: {names}. "
        f"Taken as results: {measured}. To correct that, set `design.parameters`."
    )
    return Origin(
        status=status,
        is_earlier=read_column(runs, dialects.EARLIER).numbers == 1,
        is_run_table=dialect is SWEEPLAB,
        has_optunas_runs=dialect is OPTUNA or OPTUNA.tool in set(runs.get(dialects.TOOL, ())),
        parameters=parameters,
        knows_parameters=bool(parameters) and not is_guess and dialect is not SWEEPLAB,
        guess=guess if is_guess else "",
        results=results,
        versions=[
            str(header)
            for header in runs.columns
            if fold(str(header)) in _VERSIONS and dialect.is_bookkeeping(str(header))
        ],
        seconds=np.where(np.isin(status, ENDED), _durations(runs, dialect), np.nan),
        notes=[*runs.attrs.get(NOTES, ()), *notes],
    )


def _are_summaries(runs: pd.DataFrame) -> Mask:
    """The rows with a word such as `mean` where the others have their seed, fold or run."""
    found = np.zeros(len(runs), dtype=bool)
    for header, column in runs.items():
        if column.dtype.kind == "O" and (is_repeat(str(header)) or fold(str(header)) == "run"):
            found |= [spelling(label(cell)).strip(".:") in _SUMMARIES for cell in column]
    return found


def _refuse_chart(runs: pd.DataFrame) -> None:
    headers = set(map(str, runs.columns))
    if any(" - " in name and {f"{name}__MIN", f"{name}__MAX"} <= headers for name in headers):
        raise InputError(
            "this is the download of a W&B chart, which has a row for each step, not for each "
            "run. Use the download button of the runs table."
        )


def _repeated_keys(runs: pd.DataFrame) -> Iterator[str]:
    """As in overlapping downloads that were joined."""
    keys = read_column(runs, "trial").labels
    uses = Counter(keys[keys != ""])
    if repeated := [key for key, rows in uses.items() if rows > 1]:
        others = f", and {len(repeated) - 1:,} more runs repeat too" if repeated[1:] else ""
        yield (
            f"Run {repeated[0]} has {uses[repeated[0]]:,} rows{others}. Every row counts as a run, "
            "so the intervals are too narrow. Keep one row for each run."
        )


def _one_level(runs: pd.DataFrame, status: Labels, outcomes: list[int]) -> tuple[Labels, list[str]]:
    """A parent usually repeats or averages its nested runs, so counting both counts twice."""
    parents = np.array(parent_rows(runs), dtype=int)
    is_nested = parents != np.arange(len(runs))
    if not is_nested.any():
        return status, []
    is_parent = np.isin(np.arange(len(runs)), parents[is_nested])
    has_outcome = runs.iloc[:, outcomes].notna().any(axis="columns").to_numpy()
    if has_outcome[is_parent].any() and not has_outcome[is_nested & ~is_parent].any():
        note = "Nested runs are left out, since only their parents have the outcomes."
        return np.where(is_nested & ~is_parent, "a nested run", status), [note]
    note = (
        "Nested runs are analysed, with their parents' parameters, and the parents are left out. "
        "If they are folds or repeats of one training, the intervals are too narrow."
    )
    return np.where(is_parent, "a parent of other runs", status), [note]


def _stopped_early(runs: pd.DataFrame) -> Iterator[str]:
    iterations = read_column(runs, "training_iteration").numbers
    most = np.nanmax(iterations, initial=0)
    if (fewer := int((iterations < most).sum())) and find_column(runs, "status") is None:
        yield (
            "Tune's table does not say which trials failed or were stopped, so all count as "
            f"finished. {fewer:,} of {len(runs):,} made fewer than {most:g} iterations. To leave "
            f"those out, add `training_iteration: [{most:g}, inf]` under `analysis.keep`."
        )


def _durations(runs: pd.DataFrame, dialect: Dialect) -> Floats:
    """In a pooled table, each run has the column of the tool that made it."""
    is_pooled = dialect is POOLED or dialects.TOOL in runs
    names = {dialects.SECONDS, *(dialects.DURATIONS if is_pooled else [dialect.seconds])}
    found = [
        np.array([_seconds(value) for value in column], dtype=np.float64)
        for header, column in runs.items()
        if fold(str(header)) in names
    ]
    if (dialect is MLFLOW or is_pooled) and {"start_time", "end_time"} <= set(runs.columns):
        elapsed = _times(runs["end_time"]) - _times(runs["start_time"])
        found.append(np.array(elapsed.dt.total_seconds(), dtype=np.float64))
    seconds = np.fmax.reduce([np.full(len(runs), np.nan), *found])
    return np.where(np.isfinite(seconds) & (seconds >= 0), seconds, np.nan)


def start_order(runs: pd.DataFrame) -> Clusters:
    """The rows in the order that the runs began. MLflow and W&B list the newest first."""
    for header, column in runs.items():
        if fold(str(header)) in ("start_time", "created"):
            return np.argsort(_times(column).rank().to_numpy(), kind="stable")
    return np.arange(len(runs))


def _times(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")


def _seconds(value: Any) -> float:
    if (number := as_number(value)) is not None:
        return number
    if short := _DURATION.fullmatch(str(value)):
        return (as_number(short[1]) or 0) * _SECONDS_IN[short[2]]
    try:
        return pd.Timedelta(str(value)).total_seconds()
    except ValueError:
        return np.nan
