"""Opening MLflow, and listing what it holds."""

from collections.abc import Iterator

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from sweep.tracking import embedded, location


def connect() -> MlflowClient:
    if not location.chosen_uri():
        embedded.make_ready()
    return MlflowClient(location.tracking_uri())


def all_runs(client: MlflowClient, experiment_id: str, view: int = ViewType.ALL) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment_id], run_view_type=view, page_token=token)
        yield from page
        if not (token := page.token):
            return
