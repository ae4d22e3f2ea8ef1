"""The background thread that keeps MLflow in step with the journal. No trial waits for it."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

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
_LONGEST_BACKOFF = 60
_PATIENCE_SECONDS = {True: 900, False: 30}
"""At the end, with a server that takes nothing more: if it asks for patience, and if it fails."""
_GOING_ON = "The trials go on, and MLflow will be caught up."
_AGAIN = "Every result is in the journal. Run the sweep again to copy it."


class Sync:
    def __init__(self, folder: SweepFolder) -> None:
        self.report: Path | None = None
        """To be copied, once it is written."""
        self.is_hurried = False
        """Whether to leave long curves for the next run."""
        self._folder = folder
        self._has_checked = self._is_done = False
        self._backlog: Backlog | None = None
        self._error: str | None = None
        self._closing, self._abandoned = threading.Event(), threading.Event()
        self._closed = self._progressed = time.monotonic()
        self._last_tries = 2  # a new backlog copes with what was deleted meanwhile
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        return self

    def check_access(self) -> None:
        if self._has_checked or not location.is_server():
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
        if not self._thread.ident:
            self._thread.start()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._thread.ident:
            return
        self.is_hurried |= kind is KeyboardInterrupt
        self._closed = time.monotonic()
        self._closing.set()
        try:
            self._thread.join(_SECONDS_BETWEEN_NEWS[0])
            while self._thread.is_alive():
                say(f"Copying to MLflow{self._progress()}. After Ctrl-C, the next run goes on.")
                self._thread.join(_SECONDS_BETWEEN_NEWS[1])
        finally:
            self._abandoned.set()
        if not self._is_done:
            warn(f"{self._error or 'MLflow still lacks some curves or files.'}\n{_AGAIN}")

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
                    self._backlog = Backlog(self._plan, self._folder)
                if self._backlog.catch_up(self.report):
                    self._error, self._is_done = None, is_last
                    self._closing.wait(_SECONDS_BETWEEN_COPIES)
            except ImportError as error:
                self._error = location.describe(error)
                return
            except Exception as error:
                if not self._waits_out(error, is_last):
                    return
            is_late = self.is_hurried and time.monotonic() - self._closed > _SECONDS_IN_A_HURRY
            if self._is_done or (is_last and is_late):
                return

    def _waits_out(self, error: Exception, is_last: bool) -> bool:
        """Whether to try again, after the wait."""
        from sweep.tracking.artifacts import FilesLeftOut
        from sweep.tracking.private import busy

        self._progressed = max(self._progressed, self._backlog.sent_at if self._backlog else 0)
        if busy.status != 429:  # with which a request has surely had no effect
            if is_last or not isinstance(error, FilesLeftOut):  # those get one more try, at the end
                self._backlog = None
            if not (self._error or is_last):
                warn(f"{location.describe(error)}\n{_GOING_ON}")
        if busy.status != 429 or is_last:
            self._error = location.describe(error)
        if not busy.status:
            self._closing.wait(_SECONDS_AFTER_ERROR)
            self._last_tries -= is_last
            return self._last_tries > 0
        stuck = time.monotonic() - max(self._progressed, self._closed)
        patience = _PATIENCE_SECONDS[busy.status == 429] * (not self.is_hurried)
        if is_last and stuck + busy.seconds > patience:
            return False
        until = time.monotonic() + max(busy.seconds, min(stuck, _LONGEST_BACKOFF), 1)
        self._closing.wait(until - time.monotonic())
        if not self.is_hurried:
            self._abandoned.wait(min(until - time.monotonic(), patience))
        return True
