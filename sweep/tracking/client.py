"""Opening MLflow, and listing what it holds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests.exceptions import InvalidHeader

from sweep.study import InputError
from sweep.tracking import location


def connect() -> MlflowClient:
    if not location.chosen_uri():
        database = location.embedded_database()
        database.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(database.with_name(".mlflow.lock")):
            if not database.exists():
                _create(database)
            _follow_move(database)
    return MlflowClient(location.tracking_uri())


def answers() -> bool:
    """Whether the server is up. A wrong login or path is refused: it will not mend itself."""
    uri, path = location.tracking_uri(), "/api/2.0/mlflow/experiments/search"
    try:
        login = get_default_host_creds(uri)  # type: ignore[no-untyped-call]
        reply = http_request(login, path, "GET", 0, timeout=5, params={"max_results": 1})  # type: ignore[no-untyped-call]
    except MlflowException as error:
        if isinstance(error.__context__, InvalidHeader | UnicodeError):
            raise InputError(
                "MLflow's login holds a line break, or a character that HTTP cannot carry. "
                "Check MLFLOW_TRACKING_TOKEN."
            ) from None
        return False
    shown, status = location.without_credentials(uri), reply.status_code
    if status == 403 and "Invalid Host header" in reply.text:
        raise InputError(
            f"MLflow at {shown} does not answer to that name. "
            "Add it to the server's --allowed-hosts, or correct MLFLOW_TRACKING_URI."
        )
    if status in (401, 403):
        raise InputError(
            f"MLflow at {shown} refused the login (HTTP {status}). "
            "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
        )
    if status == 404:
        raise InputError(f"what answers at {shown} is not MLflow. Check MLFLOW_TRACKING_URI.")
    return bool(reply.ok)


def all_runs(client: MlflowClient, experiment_id: str, view: int = ViewType.ALL) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment_id], run_view_type=view, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _create(database: Path) -> None:
    """Under another name at first: MLflow cannot open a database whose creation was cut short."""
    partial = database.with_name(f".{database.name}.partial")
    for leftover in database.parent.glob(f"{partial.name}*"):
        leftover.unlink()
    root = location.artifact_root().as_uri()
    SqlAlchemyStore(location.sqlite_uri(partial), root).engine.dispose()  # type: ignore[no-untyped-call]
    partial.replace(database)


def _follow_move(database: Path) -> None:
    """MLflow stores absolute paths to artifacts, so a moved or copied store needs them renewed."""
    new = location.artifact_root().as_uri()
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old = connection.execute(query).fetchone()[0].removesuffix("/0")
        if old == new or not old.startswith("file:"):
            return
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old + "/", "new": new + "/"},
            )
