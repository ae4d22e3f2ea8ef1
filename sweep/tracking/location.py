"""Which MLflow to use. Reading this module does not load it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

from sweep.masking import Mask
from sweep.store.folder import SweepFolder, home
from sweep.study import InputError

PREFIX_VARIABLE = "SWEEP_EXPERIMENT_PREFIX"
SAGEMAKER = "arn:"
CERTIFICATES = ("MLFLOW_TRACKING_SERVER_CERT_PATH", "MLFLOW_TRACKING_CLIENT_CERT_PATH")
_PLACES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_WORKSPACE", PREFIX_VARIABLE)
_LOGINS = {
    "http": "MLFLOW_TRACKING_USERNAME MLFLOW_TRACKING_PASSWORD MLFLOW_TRACKING_TOKEN "
    "MLFLOW_TRACKING_AUTH MLFLOW_TRACKING_AWS_SIGV4 MLFLOW_TRACKING_INSECURE_TLS "
    + " ".join(CERTIFICATES),
    "databricks": "DATABRICKS_HOST DATABRICKS_TOKEN DATABRICKS_CLIENT_ID DATABRICKS_CLIENT_SECRET",
    SAGEMAKER: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
}
"""By how a server's address starts."""


def chosen_uri() -> str | None:
    if (uri := os.environ.get("MLFLOW_TRACKING_URI", "")).startswith("azureml:"):
        raise InputError(
            "MLFLOW_TRACKING_URI names Azure ML, whose plugin needs an older MLflow than sweeplab. "
            "Do not install it. Unset the variable, or name another server."
        )
    return uri or None


def tracking_uri() -> str:
    return chosen_uri() or sqlite_uri(embedded_database())


def embedded_database() -> Path:
    return home() / "mlflow.db"


def artifact_root() -> Path:
    return home() / "artifacts"


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


@contextmanager
def pinned() -> Iterator[None]:
    """Absolute paths, since the sync reads them while a hook runs in its study's folder."""
    settings = {"SWEEP_HOME": str(home())}
    if relative := re.fullmatch(r"sqlite:///([^/:].*)", chosen_uri() or ""):
        settings["MLFLOW_TRACKING_URI"] = f"{sqlite_uri(Path.cwd())}/{relative[1]}"
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


def is_server() -> bool:
    """Whether MLflow is a service, which keeps its own artifacts, rather than a database."""
    return tracking_uri().startswith(tuple(_LOGINS))


def is_databricks() -> bool:
    return tracking_uri().startswith("databricks")


def login_variables() -> list[str]:
    """The most usual ones."""
    return next(n.split()[:4] for start, n in _LOGINS.items() if tracking_uri().startswith(start))


def settings(environment: Mapping[str, str]) -> list[str]:
    """The variables that another machine needs to reach the same MLflow as the same user."""
    uri = environment.get("MLFLOW_TRACKING_URI", "")
    login = next((names.split() for start, names in _LOGINS.items() if uri.startswith(start)), [])
    if not login and ("://" not in uri or uri.startswith(("sqlite:", "file:"))):  # on this disk
        return []
    is_given = uri.startswith("http") or any(map(environment.get, login))  # or else its own role
    return [*_PLACES, *login * is_given]


def for_nodes() -> dict[str, str]:
    """So that a script on a cluster reaches the server's registry, as it would on the head."""
    return {n: os.environ[n] for n in settings(os.environ) if n in os.environ and is_server()}


def registry(sweep: SweepFolder, project: Path, on_cluster: bool) -> dict[str, str] | None:
    """For startup/sweep_mlflow.py: where a script's models go, if trials can reach that."""
    is_embedded = not (chosen_uri() or (project / "mlflow.db").is_file())
    is_debugging = not sweep.path.is_relative_to(home())
    if (on_cluster and not is_server()) or (is_embedded and is_debugging):
        return None
    file = embedded_database() if is_embedded else project / "mlflow.db"
    return {
        "uri": chosen_uri() or sqlite_uri(file),
        "file": "" if chosen_uri() else str(file),
        "version": metadata.version("mlflow") if is_embedded else "",
        "experiment": experiment_name(f"{sweep.path.name} (models)"),
        "artifacts": "" if is_server() else (artifact_root() / "models").as_uri(),
    }


def experiment_name(sweep: str) -> str:
    return (os.environ.get(PREFIX_VARIABLE, "") if chosen_uri() else "") + sweep


def without_credentials(text: str) -> str:
    """`text` less the tracking URI's login, which may hold any character, and any other secret."""
    text = re.sub(r"(?<=Bearer ).*", "…", text)  # `requests` quotes a header that it refuses
    login = re.match(r"[\w+]+://(.+)@", tracking_uri())
    return Mask()(text.replace(f"{login[1]}@", "") if login else text)


def describe(error: BaseException) -> str:
    if isinstance(error, InputError):  # our own, which says what to do
        return str(error)
    cause = without_credentials(str(error)).strip().partition("\n")[0][:300]
    return f"MLflow at {without_credentials(tracking_uri())} failed: {cause or repr(error)}"
