"""A sweep's two experiments: one of its trials, and a companion with its plan and report."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run

from sweep.store.folder import COMPANION_SUFFIX, FORMAT, check_format
from sweep.store.plan import Plan
from sweep.tracking import fields, location, private
from sweep.tracking.client import all_experiments, all_runs
from sweep.tracking.private import KIND_TAG
from sweep.values import digest


def open_experiment(client: MlflowClient, name: str) -> str:
    """The experiment's id. A deleted one is restored, since it would still block its name."""
    experiment = client.get_experiment_by_name(name := location.experiment_name(name))
    if experiment is None:
        # Left to itself, a database puts artifacts in ./mlruns, wherever that happens to be.
        place = (location.artifact_root() / uuid.uuid4().hex[:12]).as_uri()
        return client.create_experiment(name, None if location.is_server() else place, KIND_TAG)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def companion_run(client: MlflowClient, experiment_id: str, sweep: str) -> Run | None:
    """Refuses that of a later format, which must be neither read nor replaced."""
    for run in all_runs(client, experiment_id):
        if fields.PLAN_TAG in run.data.tags:
            found = fields.format_in(run.data.tags.get(fields.FORMAT_TAG, "1"))
            check_format(found, f"`{sweep}` in MLflow")
            return run
    return None


def tracked_sweeps(client: MlflowClient) -> dict[str, str]:
    """The name of each experiment that has a companion, with its id."""
    ids, prefix = all_experiments(client), location.experiment_name("")
    own = {name.removeprefix(prefix): ids[name] for name in sorted(ids) if name.startswith(prefix)}
    return {n: own[n] for n in own if location.experiment_name(n + COMPANION_SUFFIX) in ids}


def companion(client: MlflowClient, sweep: str) -> Run:
    """The run for the plan and the report, which is made if there is none."""
    experiment_id = open_experiment(client, sweep + COMPANION_SUFFIX)
    run = companion_run(client, experiment_id, sweep) or client.create_run(
        experiment_id,
        tags={fields.PLAN_TAG: "", fields.FORMAT_TAG: str(FORMAT)},
        run_name="plan and report",
    )
    if run.info.lifecycle_stage == "deleted":
        client.restore_run(run.info.run_id)
    if run.info.status == "RUNNING":
        client.set_terminated(run.info.run_id)
    return run


def publish_plan(client: MlflowClient, run: Run, plan: Plan) -> None:
    run_id, text = run.info.run_id, plan.to_json()
    if run.data.tags[fields.PLAN_TAG] != (version := digest(text)[:12]):
        client.log_text(run_id, plan.sweep_file, "sweep.yaml")
        client.log_text(run_id, text, fields.PLAN_FILE)
        client.set_tag(run_id, fields.PLAN_TAG, version)


_REPORT = "report"


def publish_report(client: MlflowClient, run: Run, report: Path) -> None:
    """The new files go first, so that a failure never leaves MLflow without a report."""
    run_id = run.info.run_id
    client.log_artifacts(run_id, str(report), _REPORT)
    for path in list(_dropped(client, run_id, _REPORT, report)):
        private.delete_artifact(client, run_id, path)


def _dropped(client: MlflowClient, run_id: str, folder: str, report: Path) -> Iterator[str]:
    for entry in client.list_artifacts(run_id, folder):
        if not (report / entry.path.removeprefix(f"{_REPORT}/")).exists():
            yield entry.path
        elif entry.is_dir:
            yield from _dropped(client, run_id, entry.path, report)
