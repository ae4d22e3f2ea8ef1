"""The background thread that keeps MLflow in step with the journal. No trial waits for it."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sweep.masking import Mask
from sweep.screen import count, say, warn
from sweep.store.folder import SweepFolder
from sweep.store.plan import Plan
from sweep.tracking import location

if TYPE_CHECKING:
    from sweep.tracking.backlog import Backlog

_SECONDS_BETWEEN_COPIES = 1
_SECONDS_AFTER_ERROR = 15
_SECONDS_IN_A_HURRY = 10
_SECONDS_BETWEEN_NEWS = 5, 30
_SECONDS_BETWEEN_LAST_TRIES = 2
_PATIENCE_SECONDS = 60
"""At the end, with an MLflow that has failed and takes nothing more."""
_GOING_ON = "The trials go on, and MLflow will be caught up."
_AFTER_CTRL_C = "After Ctrl-C, the next run goes on."
AGAIN = "Every result is in the journal. Run the sweep again to copy it."


class Sync:
    def __init__(self, folder: SweepFolder) -> None:
        self.report: Path | None = None
        """To be copied, once it is written."""
        self.is_hurried = False
        """Whether to leave long curves for the next run."""
        self._folder = folder
        self.is_done = False
        self._backlog: Backlog | None = None
        self._error: str | None = None
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._closed = self._progressed = time.monotonic()
        self._has_started_afresh = False
        """Since the end, which copes with what was deleted in MLflow meanwhile."""
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        return self

    def check_access(self) -> None:
        """To a server."""
        from sweep.tracking.client import answers

        if not answers():
            uri = location.without_credentials(location.tracking_uri())
            self._error = f"No MLflow answers at {uri}. Check MLFLOW_TRACKING_URI."
            warn(f"{self._error}\n{_GOING_ON}")

    def follow(self, plan: Plan, mask: Mask) -> None:
        """Start copying, or go on under a later plan."""
        self._plan, self._mask = plan, mask
        if not self._thread.ident:
            self._thread.start()

    def __exit__(self, *_: object) -> None:
        if not self._thread.ident:
            return
        self._closed = time.monotonic()
        self._closing.set()
        news_at = self._closed + _SECONDS_BETWEEN_NEWS[0]
        try:
            while self._thread.is_alive() and not self._is_stuck():
                if time.monotonic() > news_at:
                    say(f"Copying to MLflow{self._progress()}. {_AFTER_CTRL_C}")
                    news_at += _SECONDS_BETWEEN_NEWS[1]
                self._thread.join(1)
        finally:
            self._abandoned.set()
        if not self.is_done:
            warn(f"{self._error or 'MLflow still lacks some curves or files.'}\n{AGAIN}")

    def _is_stuck(self) -> bool:
        """The thread cannot tell, since MLflow's retries of one request may last for minutes."""
        patience = _SECONDS_IN_A_HURRY if self.is_hurried else _PATIENCE_SECONDS
        seconds = time.monotonic() - max(self._closed, self._last_progress())
        return self._error is not None and seconds > patience

    def _last_progress(self) -> float:
        return max(self._progressed, backlog.sent_at if (backlog := self._backlog) else 0)

    def _progress(self) -> str:
        if not (backlog := self._backlog) or not backlog.unsent:
            return ""
        left = count(len(backlog.unsent), "trial")
        return f": {backlog.points_sent:,} points sent, and the curves or files of {left} left"

    def _work(self) -> None:
        while not self._abandoned.is_set():
            is_last = self._closing.is_set()
            try:
                from sweep.tracking.backlog import Backlog  # MLflow takes seconds to import

                if not self._backlog or self._backlog.plan is not self._plan:
                    self._has_started_afresh = is_last
                    self._backlog = Backlog(self._plan, self._folder, self._mask)
                if self._backlog.catch_up(self.report):
                    self._error, self.is_done = None, is_last
                    self._closing.wait(_SECONDS_BETWEEN_COPIES)
            except ImportError as error:
                self._error = location.describe(error)
                return
            except Exception as error:
                if not self._waits_out(error, is_last):
                    return
            is_late = self.is_hurried and time.monotonic() - self._closed > _SECONDS_IN_A_HURRY
            if self.is_done or (is_last and is_late):
                return

    def _waits_out(self, error: Exception, is_last: bool) -> bool:
        """Whether to try again, after the wait."""
        from sweep.tracking.artifacts import FilesLeftOut
        from sweep.tracking.private import is_busy

        if not (self._error or is_last):
            warn(f"{location.describe(error)}\n{_GOING_ON}")
        self._error, self._progressed = location.describe(error), self._last_progress()
        cause = error.__cause__ if isinstance(error, FilesLeftOut) else None
        if is_last or not cause:  # files that were left out are tried again at the end
            self._backlog = None
        if not is_last:
            self._closing.wait(_SECONDS_AFTER_ERROR)
        elif location.is_server() and is_busy(cause or error):
            self._abandoned.wait(_SECONDS_BETWEEN_LAST_TRIES)
        elif self._has_started_afresh:
            return False
        return True
