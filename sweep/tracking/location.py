"""Which MLflow to use. Reading this module does not load it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from sweep.store.folder import home
from sweep.study import InputError

PREFIX_VARIABLE = "SWEEP_EXPERIMENT_PREFIX"
SAGEMAKER, AZURE = "arn:", "azureml:"
_LOGINS = {
    "http": "MLFLOW_TRACKING_USERNAME MLFLOW_TRACKING_PASSWORD MLFLOW_TRACKING_TOKEN",
    "databricks": "DATABRICKS_HOST DATABRICKS_TOKEN DATABRICKS_CLIENT_ID DATABRICKS_CLIENT_SECRET",
    SAGEMAKER: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
    AZURE: "AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_CLIENT_SECRET",
}
"""By how a server's address starts."""


def chosen_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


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


def login_variables(uri: str) -> list[str]:
    """Those that a server takes its login from. A database has none."""
    return next((names.split() for start, names in _LOGINS.items() if uri.startswith(start)), [])


def experiment_name(sweep: str) -> str:
    name = (os.environ.get(PREFIX_VARIABLE, "") if chosen_uri() else "") + sweep
    is_strict = tracking_uri().startswith(AZURE)
    return re.sub(r"[^A-Za-z0-9_-]", "_", name) if is_strict else name


def without_credentials(text: str) -> str:
    """`text` less any password that the tracking URI holds, and any token."""
    text = re.sub(r"(?<=Bearer ).*", "…", text)  # `requests` quotes a header that it refuses
    login = re.match(r"[\w+]+://(.+)@", tracking_uri())
    if login:
        text = text.replace(f"{login[1]}@", "")
    text = re.sub(r"(?<=://)[^/\s]+@", "", text)
    return re.sub(r"(?i)((?:password|pwd|token)=)[^&;\s]+", r"\1…", text)


def describe(error: BaseException) -> str:
    if isinstance(error, InputError):  # our own, which says what to do
        return str(error)
    cause = without_credentials(str(error)).strip().partition("\n")[0][:300]
    return f"MLflow at {without_credentials(tracking_uri())} failed: {cause or repr(error)}"
