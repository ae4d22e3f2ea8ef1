"""A sweep as an Optuna storage in SQLite, with a study for each group of competing trials."""

import sqlite3
import tempfile
import warnings
from collections import defaultdict
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from optuna.exceptions import ExperimentalWarning
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from analysis.io.atomic import write_atomically
from analysis.spec import Objective
from sweep.config.distributions import cases_of
from sweep.config.schema import SweepFile
from sweep.config.trials import group_of
from sweep.results.ranking import file_of
from sweep.results.stored import StoredSweep
from sweep.scheduler.search import Dimension, new_study
from sweep.store.curves import Curve
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record
from sweep.study import InputError
from sweep.values import strict_plain

_MARK = b"SWPL"
"""In the SQLite header's field for an application's ID. It tells an export from a user's file."""
_MAX_POINTS = 100  # Optuna takes a query to store each


def export_storage(stored: StoredSweep, objective: Objective, out: Path) -> None:
    if out.exists() and not _is_an_export(out):
        raise InputError(f"the export would overwrite your {out}. Choose another --out.")
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "export.db"
        # Optuna commits each trial, which need not wait for the disk in a temporary file.
        storage = RDBStorage("sqlite://", engine_kwargs={"creator": lambda: _connect(database)})
        _fill(storage, stored, objective)
        storage.engine.dispose()
        with closing(_connect(database)) as connection:
            connection.execute(f"PRAGMA application_id = {int.from_bytes(_MARK)}")
        write_atomically(out, database.read_bytes())


def _is_an_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == _MARK


def _connect(database: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(database)
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def _fill(storage: RDBStorage, stored: StoredSweep, objective: Objective) -> None:
    file, records = file_of(stored), stored.records
    planned = (trial.as_run(records[trial.key]) for trial in stored.plan.in_stage("search"))
    ended = [t for t in planned if records[t.key].status not in ("pending", "running")]
    is_own = file.objective is not None and file.objective.metric == objective.metric
    followed = file.pruning.curve if file.pruning and is_own else None
    followed = followed or file.curve_of(objective.metric)
    groups = defaultdict(list)
    for trial in ended:
        groups[group_of(file, trial.params)].append(trial)
    for group, trials in groups.items():
        name = f"{stored.plan.name} {group}".strip()
        study = new_study(storage=storage, study_name=name, direction=objective.goal)
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            study.set_metric_names([objective.metric])
        dimensions = _dimensions(file, trials)
        for trial in trials:
            thinned = stored.curves(trial.key).get(followed, Curve.empty()).thinned(_MAX_POINTS)
            curve = dict(zip(thinned.steps, thinned.values, strict=True))
            study.add_trial(_frozen(trial, records[trial.key], objective, dimensions, curve))


def _dimensions(file: SweepFile, trials: list[PlannedTrial]) -> dict[str, Dimension]:
    """Those of the file, or of the values seen if the study's `resolve` changed them."""
    dimensions = {}
    for name, form in (file.axes | file.random).items():
        seen = [trial.params[name] for trial in trials if name in trial.params]
        written = map(Dimension, cases_of(form).values())
        fitting = (dimension for dimension in written if all(map(dimension.holds, seen)))
        dimensions[name] = next(fitting, None) or Dimension(seen)
    return dimensions


def _frozen(
    trial: PlannedTrial,
    record: Record,
    objective: Objective,
    dimensions: dict[str, Dimension],
    curve: dict[int, float],
) -> FrozenTrial:
    score = objective.score(record.all_results) if record.status == "finished" else None
    unscored = TrialState.PRUNED if record.status == "pruned" else TrialState.FAIL
    names = [name for name in dimensions if name in trial.params]
    facts: dict[str, Any] = {"trial": trial.key, "draw": trial.draw, "seed": trial.seed}
    facts |= {f"results.{name}": value for name, value in record.all_results.items()}
    frozen = create_trial(
        state=unscored if score is None else TrialState.COMPLETE,
        value=score,
        params={name: dimensions[name].theirs(trial.params[name]) for name in names},
        distributions={name: dimensions[name].distribution for name in names},
        user_attrs=strict_plain(facts | ({"error": record.error} if record.error else {})),
        intermediate_values=curve,
    )
    frozen.datetime_start = datetime.fromtimestamp(record.last_started)
    frozen.datetime_complete = datetime.fromtimestamp(record.updated)
    return frozen
