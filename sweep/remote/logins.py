"""Which of the user's settings for MLflow and S3 go with a job.

Each set goes whole and replaces the head's, so that no password is tried on another server.
"""

from collections.abc import Mapping

_MLFLOW = (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_TRACKING_USERNAME",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
)
_S3 = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
)
_REGION = ("AWS_REGION", "AWS_DEFAULT_REGION")

Logins = dict[str, str | None]
"""None removes a variable from the head's environment."""


def logins(environment: Mapping[str, str], storage: str | None) -> Logins:
    names: list[str] = []
    scheme, is_uri, _ = environment.get("MLFLOW_TRACKING_URI", "").partition("://")
    if is_uri and scheme not in ("sqlite", "file"):  # those are on this machine's disk
        names += _MLFLOW
    if (storage or "").startswith("s3://") and environment.get("AWS_ACCESS_KEY_ID"):
        names += [*_S3, *(name for name in _REGION if environment.get(name))]
    return {name: environment.get(name) or None for name in names}
