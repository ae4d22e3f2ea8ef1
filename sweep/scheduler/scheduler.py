"""Which trial runs next, whether a failure is retried, and when to give up on a sweep."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sweep.scheduler.results import Referee, divergence
from sweep.store.journal import Event, Recorder
from sweep.worker import failure
from sweep.worker.job import Job, Trained

FIRST_SEVERAL = 5


class TrialQueue:
    def __init__(
        self, keys: Sequence[str], retries: int, may_give_up: bool, several: int = FIRST_SEVERAL
    ) -> None:
        self._waiting = deque(keys)
        self._retries = retries
        self._failures: Counter[str] = Counter()
        self._several = several
        self._order = list(keys) if may_give_up else []
        self.most_at_once = 0
        self.unsettled = set(keys)
        self.failed: dict[str, str] = {}
        """Each trial that has used up its retries, with the cause of its last failure."""

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def take(self) -> str:
        key = self._waiting.popleft()
        self.most_at_once = max(self.most_at_once, len(self.unsettled) - self.waiting)
        return key

    def put_back(self, key: str) -> None:
        self._waiting.appendleft(key)

    def finish(self, key: str) -> None:
        self.unsettled.remove(key)
        self._order = []

    def fail(self, key: str, cause: str) -> bool:
        """Note a failed attempt, and say whether there will be another."""
        self._failures[key] += 1
        # Retrying would only multiply the time that the user allowed, or diverge again.
        if cause not in ("timeout", "diverged") and self._failures[key] <= self._retries:
            self.put_back(key)
            return True
        self.unsettled.remove(key)
        self.failed[key] = cause
        return False

    @property
    def first(self) -> list[str]:
        """The trials by which the sweep is judged, until one finishes.

        They are at least as many as ran at once, since on a cluster the others may be doing well.
        """
        return self._order[: max(self._several, self.most_at_once)]

    @property
    def hopeless(self) -> bool:
        causes = {self.failed.get(key) for key in self.first}
        return len(causes) == 1 and None not in causes


class Blocked(OSError):
    """No trial is to blame, and none can go on until the user has acted."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}\nNothing is lost: the same command then goes on from here.")


@dataclass
class _Attempt:
    job: Job
    has_started: bool = False


class Dispatcher:
    """Tune names each attempt with a ticket. A retry is the same trial under a new ticket."""

    def __init__(
        self,
        recorder: Recorder,
        queue: TrialQueue,
        job_for: Callable[[str], Job],
        provenance: Callable[[str], dict[str, Any]],
        announce: Callable[[Event], None],
        referee: Referee | None,
    ) -> None:
        self._recorder = recorder
        self._queue = queue
        self._job_for = job_for
        self._provenance = provenance
        self._announce = announce
        self._referee = referee
        self._reserved: set[str] = set()
        self._open: dict[str, _Attempt] = {}
        self._trained: dict[str, Trained] = {}
        """Of trials that are retried because `measure` failed."""
        self._false_starts = 0

    def reserve(self, ticket: str) -> bool:
        """Whether there is work for one more worker."""
        if self._queue.waiting > len(self._reserved):
            self._reserved.add(ticket)
        return ticket in self._reserved

    def take(self, ticket: str) -> Job:
        self._reserved.remove(ticket)
        job = self._job_for(self._queue.take())
        trained = self._trained.get(job.key, job.trained)
        job = replace(job, trained=trained, is_afresh=self._may_be_mended(job.key))
        self._open[ticket] = _Attempt(job)
        return job

    def events(self, ticket: str, events: list[Event]) -> str | None:
        """Journal a batch. The answer "stop" prunes the trial."""
        attempt = self._open[ticket]
        *earlier, last = [event | {"trial": attempt.job.key} for event in events]
        if last["event"] == "started":  # always alone, as the worker waits for it to be stored
            attempt.has_started, self._false_starts = True, 0
            self._record_progress(last | self._provenance(attempt.job.key))
        elif last["event"] == "points":
            self._record_progress(last)
            if self._referee and self._referee.should_stop(attempt.job.key):
                return "stop"
        else:
            for points in earlier:
                self._record_progress(points)
            self._end(self._open.pop(ticket).job, last)
        return None

    def lost(self, ticket: str, details: str, output: str | None) -> None:
        """A worker died without a word. `output` is None if its node died with it."""
        if ticket in self._reserved:
            self._reserved.remove(ticket)
            self._note_false_start(details)
        elif attempt := self._open.pop(ticket, None):
            job = attempt.job
            if attempt.has_started:
                self._end(job, self._loss(job, details, output) | {"trial": job.key})
            else:
                self._queue.put_back(job.key)
                self._note_false_start(details)

    def _may_be_mended(self, key: str) -> bool:
        """A diverged trial's checkpoint holds its NaNs, which no change of the study would cure."""
        record = self._recorder.state[key]
        names = ("code", "defaults", "data") if record.has_diverged else ()
        return any(getattr(record, name) != self._provenance(key)[name] for name in names)

    def _record_progress(self, event: Event) -> None:
        self._recorder.record(event)
        if self._referee:
            self._referee.observe(event)

    def _end(self, job: Job, ending: Event) -> None:
        key = job.key
        if ending["event"] == "blocked":
            raise Blocked(ending["error"])
        if ending["event"] == "finished" and not job.measuring:
            ending |= divergence(ending["results"], self._recorder.state[key])
        referee = self._referee if ending["event"] == "finished" else None
        if referee and (objection := referee.objection(ending["results"])):
            # As failed, so that it runs again once the study reports the objective.
            error = "Its results lack the objective."
            self._recorder.record(ending | {"event": "failed", "error": error, "traceback": ""})
            raise objection
        if ending["event"] == "displaced":
            self._queue.put_back(key)
        elif ending["event"] != "failed":
            self._queue.finish(key)
        elif self._queue.fail(key, ending.pop("cause")):
            ending["event"] = "retrying"
            if "results" in ending:
                self._trained[key] = Trained(ending["results"], ending["has_checkpoint"])
        self._recorder.record(ending)
        self._announce(ending)
        if referee:
            referee.note_finished(key)

    def _loss(self, job: Job, details: str, output: str | None) -> Event:
        record, timeout = self._recorder.state[job.key], job.site.timeout
        if output is None:
            return failure.displaced(record, details)
        if timeout and time.time() - record.last_started > timeout:
            return failure.timed_out(timeout, details, output)
        return failure.died(details, output)

    def _note_false_start(self, details: str) -> None:
        """A node may go while all its workers are starting, but not time after time."""
        self._false_starts += 1
        if self._false_starts > 5 + 2 * max(self._queue.most_at_once, self._recorder.state.slots):
            raise Blocked(f"Ray's workers keep dying before they start a trial:\n{details[-2000:]}")
