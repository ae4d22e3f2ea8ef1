"""Reading MLflow: a sweep of ours with no journal at hand, or another program's experiment."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException

from analysis.best_step import curve_name
from sweep.config.schema import AnalysisFile
from sweep.config.source import Source
from sweep.screen import aligned, count, say, warn
from sweep.store.curves import Curves, Point
from sweep.store.folder import COMPANION_SUFFIX
from sweep.store.plan import Plan
from sweep.store.state import Record
from sweep.study import InputError
from sweep.tracking import fields, location
from sweep.tracking.client import all_experiments, all_runs, connect
from sweep.tracking.experiments import Tracked, companion_run, description, tracked_sweeps

# MLflow's other tags hold paths and addresses, which a shared report should not.
_SYSTEM_TAGS = ("mlflow.runName", "mlflow.parentRunId", "mlflow.source.git.commit")
# Each curve takes a request.
_MOST_CURVES = 1000


class ForeignExperiment:
    def __init__(self, client: MlflowClient, experiment: Experiment) -> None:
        self.name = str(experiment.name)
        if experiment.lifecycle_stage == "deleted":
            raise InputError(
                f"the MLflow experiment `{self.name}` is deleted. To bring it back: "
                f"mlflow experiments restore -x {experiment.experiment_id}"
            )
        runs = list(all_runs(client, experiment.experiment_id))
        self._client = client
        self._runs = sorted(
            (run for run in runs if run.info.lifecycle_stage == "active"),
            key=lambda run: (run.info.start_time or 0, run.info.run_id),
        )
        self.deleted = len(runs) - len(self._runs)
        if not self._runs:
            raise InputError(f"the MLflow experiment `{self.name}` has no runs. Check the name.")

    def table(self) -> pd.DataFrame:
        """A row for each run that is not deleted, oldest first."""
        table = pd.DataFrame([_row(run) for run in self._runs])
        for column in ("start_time", "end_time"):
            table[column] = pd.to_datetime(table[column], unit="ms", utc=True)
        groups = ("params", "metrics", "tags")
        own = [name for name in table.columns if "." not in name]
        rest = [sorted(n for n in table.columns if n.startswith(f"{group}.")) for group in groups]
        return table[[*own, *(name for names in rest for name in names)]]

    def curves(self, metrics: Sequence[str]) -> dict[str, Curves]:
        """Those of the first `metrics` that are few enough to fetch for every finished run."""
        runs = [run for run in self._runs if run.info.status == "FINISHED"]
        chosen = metrics[: _MOST_CURVES // max(len(runs), 1)]
        try:
            return {
                run.info.run_id: Curves(p for name in chosen for p in self._curve(run, name))
                for run in runs
            }
        except Exception as error:
            raise InputError(location.describe(error)) from None

    def _curve(self, run: Run, name: str) -> list[Point]:
        points = self._client.get_metric_history(run.info.run_id, name)
        if len({point.step for point in points}) < 2:
            return []
        points.sort(key=lambda point: (point.step, -point.timestamp))  # MLflow shows the latest
        return [(name, point.step, point.value, point.timestamp / 1000) for point in points]


def _row(run: Run) -> dict[str, Any]:
    tags = {
        name: value
        for name, value in run.data.tags.items()
        if name in _SYSTEM_TAGS or not name.startswith("mlflow.")
    }
    groups: dict[str, Any] = {"params": run.data.params, "metrics": run.data.metrics, "tags": tags}
    return {
        **{
            name: getattr(run.info, name) for name in ("run_id", "status", "start_time", "end_time")
        },
        **{f"{group}.{name}": v for group, values in groups.items() for name, v in values.items()},
    }


class TrackedSweeps:
    def __init__(self) -> None:
        self._client = connect()
        self._downloads = tempfile.TemporaryDirectory(prefix="sweep-artifacts-")
        self._tracked = tracked_sweeps(self._client)
        self._runs: dict[str, Run] = {}
        self._names: dict[str, str] = {}
        """Of curves by their keys in MLflow, as far as the results tell."""

    def names(self) -> list[str]:
        return list(self._tracked)

    def experiments(self) -> list[str]:
        names = all_experiments(self._client)
        return sorted(name for name in names if not name.endswith(COMPANION_SUFFIX))

    def foreign(self, name: str) -> ForeignExperiment | None:
        experiment = self._client.get_experiment_by_name(name)
        return None if experiment is None else ForeignExperiment(self._client, experiment)

    def plan(self, name: str) -> Plan | None:
        if (run := self._companion(name)) is None:
            return None
        if not run.data.tags[fields.PLAN_TAG]:
            raise InputError(
                f"MLflow has the runs of `{name}`, but could not store its plan, which is a file. "
                "Set SWEEP_HOME to the store that ran it."
            )
        if location.chosen_uri() and (found := self._find(name)):  # it may be a colleague's
            say(f"Reading `{name}` from MLflow. {description(found.runs)}".strip())
        file = self._download(run.info.run_id, fields.PLAN_FILE)
        return Plan.from_json(file.read_bytes(), f"the plan of `{name}` in MLflow")

    def extended_from(self, name: str, plan: Plan) -> int | None:
        """As the report in MLflow has it, since the record of analyses stays in the store."""
        run = self._companion(name)
        with suppress(MlflowException, OSError):
            if run:
                described = Source.read(self._download(run.info.run_id, "report/runs.sweep.yaml"))
                design = described.parse(AnalysisFile).design
                size = len(plan.in_stage("confirm"))
                if design and design.extended_from and design.extended_from < size:
                    return design.extended_from
        return None

    def records(self, name: str) -> dict[str, Record]:
        if (found := self._find(name)) is None:
            return {}
        # Up to 0.2, several stores might share an experiment. The plan is that of the latest.
        stores: defaultdict[str, dict[str, Run]] = defaultdict(dict)
        for run in all_runs(self._client, found.runs.experiment_id, ViewType.ACTIVE_ONLY):
            if {fields.TRIAL_TAG, fields.RECORD_TAG} <= (tags := run.data.tags).keys():
                stores[tags.get(fields.JOURNAL_TAG, "")][tags[fields.TRIAL_TAG]] = run
        runs = stores.get(found.owner) or next(iter(stores.values()), {})
        self._runs |= runs
        records = {key: self._record(run) for key, run in runs.items()}
        if behind := sum(run.data.tags.get(fields.SYNCED_TAG) == "" for run in runs.values()):
            warn(f"MLflow does not yet have all the curves and files of {count(behind, 'run')}.")
        names = {curve_name(n) for record in records.values() for n in record.all_results}
        self._names |= {fields.key_for(name, fields.CURVE_PREFIX): name for name in names}
        return records

    def files(self, trial: str) -> Path:
        """A local copy of the files of a trial whose record was read."""
        if trial not in self._runs:
            return Path(self._downloads.name) / trial
        return self._download(self._runs[trial].info.run_id, "")

    def curves(self, trial: str) -> Curves:
        return Curves(self._points(self._runs[trial]) if trial in self._runs else ())

    def _find(self, name: str) -> Tracked | None:
        alike = {label: each.runs for label, each in self._tracked.items() if each.sweep == name}
        if len(alike) > 1:
            rows = [[label, description(runs)] for label, runs in alike.items()]
            raise InputError(f"several stores ran a `{name}`. Name one:\n{aligned(rows, '  ')}")
        by_id = {f"{each.sweep}@{each.owner[:8]}": each for each in self._tracked.values()}
        return self._tracked.get(name) or by_id.get(name)

    def _companion(self, name: str) -> Run | None:
        found = self._find(name)
        return found and companion_run(self._client, found.companion.experiment_id, name)

    def _points(self, run: Run) -> list[Point]:
        keys = [key for key in run.data.metrics if key.startswith(fields.CURVE_PREFIX)]
        names = {key: key.removeprefix(fields.CURVE_PREFIX) for key in keys} | self._names
        return [
            (names[key], point.step, point.value, point.timestamp / 1000)
            for key in keys
            for point in self._client.get_metric_history(run.info.run_id, key)
        ]

    def _record(self, run: Run) -> Record:
        tags = run.data.tags
        text = tags[fields.RECORD_TAG]
        if text == fields.RECORD_FILE:
            text = self._download(run.info.run_id, text).read_text()
        exact = json.loads(text)
        start, end = run.info.start_time / 1000, (run.info.end_time or run.info.start_time) / 1000
        return Record(
            **{name: exact[name] for name in fields.RECORD_FIELDS},
            **{name: exact[name] for name in fields.RARE_FIELDS if name in exact},
            error=tags.get(fields.ERROR_TAG) or None,
            last_started=end - exact["seconds"] if "seconds" in exact else start,
            updated=end,
        )

    def _download(self, run_id: str, path: str) -> Path:
        folder = Path(self._downloads.name) / run_id
        folder.mkdir(exist_ok=True)
        return Path(self._client.download_artifacts(run_id, path, str(folder)))
