"""Reading a sweep back from MLflow alone."""

import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source
from sweep.store.curves import Point
from sweep.store.folder import COMPANION_SUFFIX
from sweep.store.history import Record
from sweep.store.plan import Plan
from sweep.tracking import fields
from sweep.tracking.client import all_runs, connect
from sweep.tracking.experiments import companion_run, tracked_sweeps
from sweep.tracking.foreign import ForeignExperiment


class TrackedSweeps:
    def __init__(self) -> None:
        self._client = connect()
        self._downloads = tempfile.TemporaryDirectory(prefix="sweep-artifacts-")
        self._runs: dict[str, Run] = {}

    def names(self) -> list[str]:
        return list(tracked_sweeps(self._client))

    def experiments(self) -> list[str]:
        names = (str(experiment.name) for experiment in self._client.search_experiments())
        return sorted(name for name in names if not name.endswith(COMPANION_SUFFIX))

    def foreign(self, name: str) -> ForeignExperiment | None:
        experiment = self._client.get_experiment_by_name(name)
        return None if experiment is None else ForeignExperiment(self._client, experiment)

    def plan(self, name: str) -> Plan | None:
        run = self._companion(name) if name in self.names() else None
        if run is None:
            return None
        file = self._download(run.info.run_id, fields.PLAN_FILE)
        return Plan.from_json(file.read_bytes(), f"the plan of `{name}` in MLflow")

    def extended_from(self, plan: Plan) -> int | None:
        """As the report in MLflow has it, since the record of analyses stays in the store."""
        run = self._companion(plan.name)
        with suppress(MlflowException, OSError):
            if run:
                described = Source.read(self._download(run.info.run_id, "report/runs.sweep.yaml"))
                design = described.parse(AnalysisFile).design
                if design and design.extended_from and design.extended_from < len(plan.trials):
                    return design.extended_from
        return None

    def records(self, name: str) -> dict[str, Record]:
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            return {}
        runs = {
            run.data.tags[fields.TRIAL_TAG]: run
            for run in all_runs(self._client, experiment.experiment_id, ViewType.ACTIVE_ONLY)
            if {fields.TRIAL_TAG, fields.RECORD_TAG} <= run.data.tags.keys()
        }
        self._runs |= runs
        return {key: self._record(run) for key, run in runs.items()}

    def files(self, trial: str) -> Path:
        """A local copy of the files of a trial whose record was read."""
        if trial not in self._runs:
            return Path(self._downloads.name) / trial
        return self._download(self._runs[trial].info.run_id, "")

    def curves(self, trials: Iterable[str]) -> dict[str, list[Point]]:
        return {trial: self._points(self._runs[trial]) for trial in trials if trial in self._runs}

    def _companion(self, name: str) -> Run | None:
        experiment = self._client.get_experiment_by_name(name + COMPANION_SUFFIX)
        return companion_run(self._client, experiment.experiment_id, name) if experiment else None

    def _points(self, run: Run) -> list[Point]:
        return [
            (key.removeprefix(fields.CURVE_PREFIX), point.step, point.value, point.timestamp / 1000)
            for key in run.data.metrics
            if key.startswith(fields.CURVE_PREFIX)
            for point in self._client.get_metric_history(run.info.run_id, key)
        ]

    def _record(self, run: Run) -> Record:
        tags = run.data.tags
        text = tags[fields.RECORD_TAG]
        if text == fields.RECORD_FILE:
            text = self._download(run.info.run_id, text).read_text()
        exact = json.loads(text)
        return Record(
            **{name: exact[name] for name in fields.RECORD_FIELDS},
            error=tags.get(fields.ERROR_TAG) or None,
            last_started=run.info.start_time / 1000,
            updated=(run.info.end_time or run.info.start_time) / 1000,
        )

    def _download(self, run_id: str, path: str) -> Path:
        folder = Path(self._downloads.name) / run_id
        folder.mkdir(exist_ok=True)
        return Path(self._client.download_artifacts(run_id, path, str(folder)))
