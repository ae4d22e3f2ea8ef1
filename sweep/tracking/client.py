"""Opening MLflow, and asking a server whether it is there and takes the user's login."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.metadata import distributions
from queue import Empty, SimpleQueue
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException

from sweep.study import InputError
from sweep.tracking import embedded, location, private

_PATIENCE_SECONDS = 10


def connect() -> MlflowClient:
    if not location.chosen_uri():
        embedded.make_ready()
    is_sagemaker = location.tracking_uri().startswith(location.SAGEMAKER)
    if is_sagemaker and not any(distributions(name="sagemaker-mlflow")):
        raise InputError("MLFLOW_TRACKING_URI needs a plugin: pip install sagemaker-mlflow")
    return MlflowClient(location.tracking_uri())


def in_bulk(client: MlflowClient) -> AbstractContextManager[None]:
    """After an error that leaves it, some of its batches may be lost."""
    if location.chosen_uri():
        return nullcontext()
    return private.in_bulk(client, location.embedded_database())


def all_runs(client: MlflowClient, experiment_id: str, view: int = ViewType.ALL) -> Iterator[Run]:
    return _all_pages(partial(client.search_runs, [experiment_id], run_view_type=view))


def all_experiments(client: MlflowClient) -> dict[str, Experiment]:
    return {each.name: each for each in _all_pages(client.search_experiments)}


def _all_pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


def answers() -> bool:
    """Whether the server is up. A wrong login or path is refused: it will not mend itself."""
    if location.is_databricks() and not location.experiment_name("").startswith("/"):
        raise InputError(
            "Databricks names an experiment by an absolute path. Set SWEEP_EXPERIMENT_PREFIX to a "
            "folder of your workspace, as in /Users/you@example.com/."
        )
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
    if isinstance(error, InputError):
        raise error
    if isinstance(error, MlflowException):
        _refuse_for_good(error)
    return error is None


def _refuse_for_good(error: MlflowException) -> None:
    shown = location.without_credentials(location.tracking_uri())
    status = error.get_http_status_code()  # type: ignore[no-untyped-call]
    if private.is_malformed_login(error):
        raise InputError(
            "MLflow's login holds a line break, or a character that HTTP cannot carry. "
            "Check MLFLOW_TRACKING_TOKEN."
        )
    if status == 403 and private.is_unlisted_host(error):
        raise InputError(
            f"MLflow at {shown} does not answer to that name. "
            "Add it to the server's --allowed-hosts, or correct MLFLOW_TRACKING_URI."
        )
    if status in (401, 403):
        raise InputError(
            f"MLflow at {shown} refused the login (HTTP {status}). "
            f"Check {', '.join(location.login_variables())}."
        )
    if status == 404:
        raise InputError(f"what answers at {shown} is not MLflow. Check MLFLOW_TRACKING_URI.")


class Errors(list[Exception]):
    """What MLflow refuses for some trials must not keep others out, unless it is in trouble."""

    _seconds = 0.0

    def add(self, error: Exception, began: float) -> None:
        self.append(error)
        self._seconds += time.monotonic() - began

    @property
    def are_too_slow(self) -> bool:
        return len(self) >= 3 and self._seconds > 10
