"""An MLflow experiment that another program wrote, in the shape of `mlflow.search_runs`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run

from sweep.store.curves import Point
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.client import all_runs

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

    def curves(self, metrics: Sequence[str]) -> dict[str, list[Point]]:
        """Those of the first `metrics` that are few enough to fetch for every finished run."""
        runs = [run for run in self._runs if run.info.status == "FINISHED"]
        chosen = metrics[: _MOST_CURVES // max(len(runs), 1)]
        try:
            return {
                run.info.run_id: [point for name in chosen for point in self._curve(run, name)]
                for run in runs
            }
        except Exception as error:
            raise InputError(location.describe(error)) from None

    def _curve(self, run: Run, name: str) -> list[Point]:
        points = self._client.get_metric_history(run.info.run_id, name)
        if len({point.step for point in points}) < 2:
            return []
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
