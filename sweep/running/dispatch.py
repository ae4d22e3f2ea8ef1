"""The driver's side of the conversation with Tune: hand out jobs, journal what comes back."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from sweep.running import failure
from sweep.running.job import Job, Trained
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
        self._jobs = dict(jobs)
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
        resumes = self._jobs[key].store.trial(key).checkpoint.exists()
        started = {"event": "started", "trial": key, "resumes": resumes}
        self._recorder.record(started | self._provenance(key))

    def _record(self, ticket: str, events: list[Event]) -> None:
        key = self._open[ticket]
        for event in events:
            event["trial"] = key
        last = events[-1]
        if last["event"] == "finished":
            self._queue.finish(key)
        elif last["event"] == "failed" and self._queue.fail(key, last.pop("cause")):
            last["event"] = "retrying"
            if "results" in last:  # it was `measure` that failed
                trained = Trained(last["results"], last["has_checkpoint"])
                self._jobs[key] = replace(self._jobs[key], trained=trained)
        self._recorder.record(*events)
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
            return failure.timed_out(job, details)
        return failure.died(details)


def _last_output(job: Job) -> str:
    path = job.store.trial(job.key).output
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4000))
        return file.read().decode(errors="replace")
