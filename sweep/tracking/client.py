"""Opening MLflow, and asking a server whether it is there and takes the user's login."""

from collections.abc import Iterator

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests.exceptions import InvalidHeader

from sweep.study import InputError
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
