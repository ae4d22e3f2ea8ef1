"""MLflow. Nothing else imports it.

MLflow sends telemetry on import unless told not to. So its settings are made here, which Python
runs before any module of this package. Those that the user has set stand.
"""

import os

_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # it logs a traceback for errors that it also raises
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # After 0, 2 and 4 s, or as Retry-After asks. By default a dead server takes four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
OWN_SETTINGS = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
"""These are no part of a trial's environment."""
os.environ.update(OWN_SETTINGS)
