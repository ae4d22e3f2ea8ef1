"""Opening MLflow, and asking a server whether it is there and takes the user's login."""

import threading
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from requests.exceptions import InvalidHeader

from sweep.study import InputError
from sweep.tracking import embedded, location

_PATIENCE_SECONDS = 10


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


def answers() -> bool:
    """Whether the server is up. A wrong login or path is refused: it will not mend itself."""
    errors: SimpleQueue[Exception | None] = SimpleQueue()

    def ask() -> None:
        try:
            connect().search_experiments(max_results=1)
            errors.put(None)
        except Exception as error:
            errors.put(error)

    # In a thread, since the client's own patience is that of an upload.
    threading.Thread(target=ask, daemon=True).start()
    try:
        error = errors.get(timeout=_PATIENCE_SECONDS)
    except Empty:
        return False
    if isinstance(error, MlflowException):
        _refuse_for_good(error)
    return error is None


def _refuse_for_good(error: MlflowException) -> None:
    shown = location.without_credentials(location.tracking_uri())
    status = error.get_http_status_code()  # type: ignore[no-untyped-call]
    if isinstance(error.__context__, InvalidHeader | UnicodeError):
        raise InputError(
            "MLflow's login holds a line break, or a character that HTTP cannot carry. "
            "Check MLFLOW_TRACKING_TOKEN."
        )
    if status == 403 and "Invalid Host header" in str(error):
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
