"""MLflow's copy of a sweep's report."""

from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

FOLDER = "report"


def publish_report(client: MlflowClient, run_id: str, report: Path) -> None:
    """The new files go first, so that a failure never leaves MLflow without a report."""
    client.log_artifacts(run_id, str(report), FOLDER)
    if dropped := list(_dropped(client, run_id, FOLDER, report)):
        # The client has no call that deletes an artifact.
        place = client.get_run(run_id).info.artifact_uri
        artifacts = get_artifact_repository(place, client.tracking_uri)
        for path in dropped:
            artifacts.delete_artifacts(path)  # type: ignore[no-untyped-call]


def _dropped(client: MlflowClient, run_id: str, folder: str, report: Path) -> Iterator[str]:
    for entry in client.list_artifacts(run_id, folder):
        if not (report / entry.path.removeprefix(f"{FOLDER}/")).exists():
            yield entry.path
        elif entry.is_dir:
            yield from _dropped(client, run_id, entry.path, report)
