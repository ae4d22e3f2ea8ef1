"""The driver's side of the conversation with Tune: hand out jobs, journal what comes back."""

import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from sweep.running.attempt import timed_out
from sweep.running.job import Job
from sweep.running.queue import TrialQueue
from sweep.store.history import History
from sweep.store.journal import Event


class Recorder(Protocol):
    history: History

    def record(self, *events: Event) -> None: ...


class Dispatcher:
    """Tune names each attempt with a ticket. A retry is the same trial under a new ticket."""

    def __init__(
        self,
        recorder: Recorder,
        queue: TrialQueue,
        jobs: Mapping[str, Job],
        provenance: Callable[[str], dict[str, Any]],
        announce: Callable[[Event], None],
    ) -> None:
        self._recorder = recorder
        self._queue = queue
        self._jobs = jobs
        self._provenance = provenance
        self._announce = announce
        self._open: dict[str, str] = {}

    def answer(self, request: tuple[Any, ...]) -> Job | None:
        match request:
            case ("next", ticket):
                if key := self._queue.take():
                    self._open[ticket] = key
                    return self._jobs[key]
            case ("started", ticket):
                self._start(self._open[ticket])
            case ("events", ticket, events):
                self._record(ticket, events)
            case ("lost", ticket, details) if ticket in self._open:
                self._record(ticket, [self._loss(self._open[ticket], details)])
        return None

    def _start(self, key: str) -> None:
        self._recorder.record({"event": "started", "trial": key, **self._provenance(key)})

    def _record(self, ticket: str, events: list[Event]) -> None:
        key = self._open[ticket]
        *earlier, last = [event | {"trial": key} for event in events]
        if last["event"] == "finished":
            self._queue.finish(key)
        elif last["event"] == "failed" and self._queue.fail(key, last.pop("cause")):
            last["event"] = "retrying"
        self._recorder.record(*earlier, last)
        if last["event"] != "points":
            del self._open[ticket]
            self._announce(last)

    def _loss(self, key: str, details: str) -> Event:
        """The failure of a worker that died without a word."""
        if key not in self._recorder.history.running:
            self._start(key)
        job = self._jobs[key]
        if output := _last_output(job):
            details += f"\n\nThe trial's last output:\n{output}"
        if job.timeout and time.time() - self._recorder.history[key].last_started > job.timeout:
            return timed_out(job, details)
        error = "The trial's process died: it crashed, exited, or ran out of memory."
        return {"event": "failed", "error": error, "traceback": details, "cause": "died"}


def _last_output(job: Job) -> str:
    path = job.store.trial(job.key).output
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4000))
        return file.read().decode(errors="replace")
