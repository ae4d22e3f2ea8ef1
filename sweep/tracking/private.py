"""Every use of MLflow's internals. They are why pyproject.toml gives it an upper bound.

The exception is the capture of what a user's script logs: sweep/startup/sweep_mlflow.py wraps the
script's own MLflow. It runs in that script's Python, which may have another release of MLflow and
no sweeplab, so it cannot import this module.
"""

import functools
import json
import os
import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import RunInfo, RunStatus
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.db.utils import _get_latest_schema_revision, _upgrade_db, create_sqlalchemy_engine
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests.exceptions import InvalidHeader, RequestException, RetryError

GIT_PREFIX = "mlflow.source.git."
KIND_TAG = {"mlflow.experimentKind": "custom_model_development"}  # as opposed to GenAI tracing
USER_TAG, DESCRIPTION_TAG = "mlflow.user", "mlflow.note.content"
ASSISTANT = "/mlflow/assistant"
"""In the path of each route of the Assistant, which runs commands. No setting turns it off."""
_PLACES = (
    *(("experiments", "artifact_location"), ("runs", "artifact_uri")),
    *(("model_versions", "source"), ("model_versions", "storage_location")),
)
_METRIC = "(run_uuid, key, step, timestamp, is_nan, value) VALUES (?, ?, ?, ?, ?, ?)"
_IF_LATER = """ON CONFLICT (key, run_uuid) DO UPDATE
SET (step, timestamp, value, is_nan)
    = (excluded.step, excluded.timestamp, excluded.value, excluded.is_nan)
WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)"""
_VIEW = "sweep"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"


def saved_view(name: str, search: str, columns: list[str], order: tuple[str, bool] | None) -> str:
    """The value of VIEW_TAG, as the UI saves it. `order` is a column, and whether it ascends."""
    state: dict[str, Any] = {"searchFilter": search}
    if order:
        state["orderByKey"], state["orderByAsc"] = order
    state |= {"selectedColumns": columns, "columnOrder": columns, "runsHiddenMode": "SHOW_ALL"}
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def view_place(experiment_id: str) -> str:
    """What follows the UI's address."""
    query = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"#/experiments/{experiment_id}/runs?{query}"


# The UI applies a shared view only while the address has no filter, and at once adds one. After
# Back or a reload it falls back on the columns in the browser's storage, so ours go there too.
# The first line keeps the Assistant's panel, which is of no use here, from opening by itself.
_KEEP_VIEW = f"""<script>
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
(onhashchange = async () => {{
  const id = location.hash.match(/^#.experiments.(\\w+).runs.*viewStateShareKey={_VIEW}$/)?.[1];
  if (!id) return;
  const answer = await fetch("ajax-api/2.0/mlflow/experiments/get?experiment_id=" + id);
  const view = (await answer.json()).experiment?.tags?.find(tag => tag.key === "{VIEW_TAG}");
  const key = `MLflowLocalStorage-1.1-ExperimentPage-["${{id}}"]-ReactComponentState`;
  if (view) localStorage.setItem(key, JSON.parse(view.value).state);
}})();
</script>"""


def index_page() -> str:
    page = (files("mlflow") / "server/js/build/index.html").read_text("utf-8")
    return page.replace("<head>", f"<head>{_KEEP_VIEW}", 1)


def artifact_place(run: RunInfo, path: str) -> str:
    """The same for a file of a run. Without the query, the UI would offer its pages for traces."""
    page = f"#/experiments/{run.experiment_id}/runs/{run.run_id}"
    return f"{page}/artifacts/{path}?workflowType=machine_learning"


def server_app(uri: str, artifact_root: str) -> Any:
    """What `mlflow server` runs. That command would leave no room for a check of the token."""
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=uri,
        _MLFLOW_SERVER_REGISTRY_STORE=uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifact_root,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_ENABLE_AI_GATEWAY="false",
    )
    with warnings.catch_warnings(action="ignore"):  # of what MLflow itself uses
        from mlflow.server.fastapi_app import app

    return app


@functools.cache
def takes_colons(uri: str) -> bool:
    """In the names of metrics, parameters and tags. A server before 3.0 may refuse the batch."""
    if not uri.startswith("http"):
        return True
    answer = http_request(get_default_host_creds(uri), "/version", "GET")  # type: ignore[no-untyped-call]
    return bool(answer.ok and re.match(r"[3-9]\.|\d\d", answer.text))


def is_busy(error: BaseException) -> bool:
    """Whether a server answered 429 or 5xx. The client reports one that is down as a 500 too."""
    if not isinstance(error, MlflowException):
        return False
    if isinstance(error.__context__, RequestException):
        return isinstance(error.__context__, RetryError)  # an upload, refused each time
    status: int = error.get_http_status_code()  # type: ignore[no-untyped-call]
    return status == 429 or status >= 500


def is_malformed_login(error: MlflowException) -> bool:
    """The client raises its own error while it handles that of `requests`."""
    return isinstance(error.__context__, InvalidHeader | UnicodeError)


def is_unlisted_host(error: MlflowException) -> bool:
    """Only the text tells this 403 from that of a wrong login."""
    return "Invalid Host header" in str(error)


def create_database(uri: str, artifact_root: str) -> None:
    """The client would do it too, but with the artifacts in ./mlruns, wherever that is."""
    SqlAlchemyStore(uri, artifact_root).engine.dispose()  # type: ignore[no-untyped-call]


@contextmanager
def in_bulk(client: MlflowClient, database: Path) -> Iterator[None]:
    """The points, tags and statuses that are sent within this are written together at its end.

    The store would make an object of every point, and rewrite a page for each name in each batch.
    """
    store = client._tracking_client.store  # noqa: SLF001
    points, tags, ends = list[Any](), list[Any](), list[Any]()
    own = {
        "_log_metrics": lambda run, given: points.extend(
            (run, m.key, m.step, m.timestamp, *store.sanitize_metric_value(m.value)) for m in given
        ),
        "_set_tags": lambda run, given: tags.extend((run, t.key, t.value) for t in given),
        "update_run_info": lambda run_id, run_status, end_time, run_name: ends.append(
            (RunStatus.to_string(run_status), end_time, run_id)
        ),
    }
    vars(store).update(own)
    try:
        yield
    finally:
        for name in own:
            vars(store).pop(name, None)
        with closing(open_sqlite(database)) as connection, connection:
            connection.execute("PRAGMA cache_size = -100000")  # kB
            connection.executemany(f"INSERT OR IGNORE INTO metrics {_METRIC}", points)
            connection.executemany(f"INSERT INTO latest_metrics {_METRIC} {_IF_LATER}", points)
            connection.executemany("REPLACE INTO tags (run_uuid, key, value) VALUES (?,?,?)", tags)
            connection.executemany("UPDATE runs SET status=?, end_time=? WHERE run_uuid=?", ends)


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


def schema_of(database: Path) -> str:
    (revision,) = _select(database, "SELECT version_num FROM alembic_version")
    return revision


def tag_values(database: Path, tag: str) -> list[str]:
    """Over all runs. The client would migrate the database before it answered."""
    return _select(database, "SELECT DISTINCT value FROM tags WHERE key = ?", tag)


def artifact_root_of(database: Path) -> str:
    """It is stored only as part of the default experiment's place."""
    query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
    (place,) = _select(database, query)
    return place.removesuffix("/0")


def move_artifact_root(database: Path, old: str, new: str) -> None:
    """The client cannot change where an experiment or a run has its artifacts."""
    with closing(open_sqlite(database)) as connection, connection:
        for table, column in _PLACES:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old + "/", "new": new + "/"},
            )


def _select(database: Path, query: str, *arguments: str) -> list[str]:
    with closing(open_sqlite(database)) as connection:
        return [value for (value,) in connection.execute(query, arguments)]


def open_sqlite(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=30)


def run_folder(run: RunInfo) -> str:
    """The address of the folder that MLflow makes for a run, inside its experiment's."""
    return str(run.artifact_uri).removesuffix("/artifacts")


def artifacts_of(client: MlflowClient, run: RunInfo) -> ArtifactRepository:
    """The client cannot delete one, and its listing asks for what a server before 3.0 lacks."""
    return get_artifact_repository(run.artifact_uri, client.tracking_uri)


def purge_run(client: MlflowClient, run_id: str) -> None:
    """What `mlflow gc` does to the database. The client only marks a run as deleted."""
    client._tracking_client.store._hard_delete_run(run_id)  # noqa: SLF001


def purge_experiment(client: MlflowClient, experiment_id: str) -> None:
    """The same for a deleted experiment, with any runs that it still has."""
    client._tracking_client.store._hard_delete_experiment(experiment_id)  # noqa: SLF001
