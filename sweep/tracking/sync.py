"""The background thread that keeps MLflow in step with the journal. Trials never wait for it."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sweep.screen import say, warn
from sweep.store.folder import SweepFolder
from sweep.store.plan import Plan
from sweep.tracking import location

if TYPE_CHECKING:
    from sweep.tracking.runs import ExperimentCopy

_SECONDS_BETWEEN_COPIES = 1
_SECONDS_AFTER_ERROR = 15
_GOING_ON = "The trials go on, and MLflow will be caught up."


class Sync:
    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self._has_checked = False
        self._experiment: ExperimentCopy | None = None
        self._error: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        return self

    def check_access(self) -> None:
        if self._has_checked or not location.tracking_uri().startswith("http"):
            return
        self._has_checked = True
        from sweep.tracking.client import answers

        if not answers():
            uri = location.without_credentials(location.tracking_uri())
            self._error = f"No MLflow answers at {uri}. Check MLFLOW_TRACKING_URI."
            warn(f"{self._error}\n{_GOING_ON}")

    def follow(self, plan: Plan) -> None:
        """Start copying, or go on under a later plan."""
        self._plan = plan
        if not self._thread.is_alive():
            self._thread.start()

    def __exit__(self, *_: object) -> None:
        if not self._thread.is_alive():
            return
        self._closing.set()
        self._thread.join(5)
        if self._thread.is_alive():
            say("Bringing MLflow up to date…")
            self._thread.join()
        if self._error:
            warn(f"{self._error}\nEvery result is in the journal. Run the sweep again to copy it.")

    def publish_report(self, report: Path) -> None:
        """For after the thread has ended. If MLflow was down, the user has been told."""
        try:
            if self._experiment:
                self._experiment.publish_report(report)
        except Exception as error:
            warn(f"{location.describe(error)}\nRun the sweep again to copy the report there.")

    def _work(self) -> None:
        while not self._closing.is_set():
            was_well = self._error is None
            self._copy()
            if self._error and was_well:
                warn(f"{self._error}\n{_GOING_ON}")
            self._closing.wait(_SECONDS_AFTER_ERROR if self._error else _SECONDS_BETWEEN_COPIES)
        was_connected = self._experiment is not None
        self._copy()
        if self._error and was_connected:  # a new one copes with what was deleted meanwhile
            self._copy()

    def _copy(self) -> None:
        try:
            from sweep.tracking.runs import ExperimentCopy  # MLflow takes seconds to import

            if not self._experiment or self._experiment.plan is not self._plan:
                self._experiment = ExperimentCopy(self._plan, self._folder)
            self._experiment.catch_up()
            self._error = None
        except Exception as error:
            self._experiment, self._error = None, location.describe(error)
