"""Every use of MLflow's internals. They are why pyproject.toml gives it an upper bound."""

import re
import threading
from typing import Any

from mlflow import MlflowClient
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.db.utils import _get_latest_schema_revision, _upgrade_db, create_sqlalchemy_engine
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils import rest_utils


class _Busy(threading.local):
    """How a server answered this thread's last request, if with 429 or 5xx."""

    status = 0
    seconds = 0
    """For which it asked to be left alone."""


busy = _Busy()
_request: Any = vars(rest_utils)["_get_http_response_with_retries"]


def _noting_busy(*arguments: Any, **options: Any) -> Any:
    """The client's errors keep neither the status nor Retry-After."""
    busy.status = busy.seconds = 0
    try:
        response = _request(*arguments, **options)
    except OSError as error:  # an upload, whose response is lost
        found = re.search(r"too many (429|5\d\d) error responses", str(error))
        busy.status = int(found[1]) if found else 0
        raise
    if response.status_code == 429 or response.status_code >= 500:
        asked = response.headers.get("Retry-After", "")
        busy.status, busy.seconds = response.status_code, int(asked) if asked.isdecimal() else 0
    return response


vars(rest_utils)["_get_http_response_with_retries"] = _noting_busy


def create_database(uri: str, artifact_root: str) -> None:
    """The client would do it too, but with the artifacts in ./mlruns, wherever that is."""
    SqlAlchemyStore(uri, artifact_root).engine.dispose()  # type: ignore[no-untyped-call]


def latest_schema() -> str:
    """The client tells only by refusing a database, or by migrating it with no way back."""
    return str(_get_latest_schema_revision())  # type: ignore[no-untyped-call]


def upgrade_database(uri: str) -> None:
    """What `mlflow db upgrade` does, with the error in place of a traceback."""
    engine = create_sqlalchemy_engine(uri)  # type: ignore[no-untyped-call]
    try:
        _upgrade_db(engine)  # type: ignore[no-untyped-call]
    finally:
        engine.dispose()


def delete_artifact(client: MlflowClient, run_id: str, path: str) -> None:
    """The client has no call for it."""
    place = client.get_run(run_id).info.artifact_uri
    get_artifact_repository(place, client.tracking_uri).delete_artifacts(path)  # type: ignore[no-untyped-call]


def purge_run(client: MlflowClient, run_id: str) -> None:
    """What `mlflow gc` does to the database. The client only marks a run as deleted."""
    client._tracking_client.store._hard_delete_run(run_id)  # noqa: SLF001


def purge_experiment(client: MlflowClient, experiment_id: str) -> None:
    """The same for a deleted experiment, with any runs that it still has."""
    client._tracking_client.store._hard_delete_experiment(experiment_id)  # noqa: SLF001
