"""The worker's side of an attempt: the trial's files, its events in batches, and its timeout."""

import fcntl
import json
import os
import signal
import socket
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, BinaryIO

from sweep.startup.sitecustomize import LOG, SNAPSHOT, STARTUP
from sweep.startup.sweep_capture import FOLDER
from sweep.store.snapshot import Snapshot
from sweep.store.state import Event
from sweep.store.storage import patiently
from sweep.worker import failure, gpu, node
from sweep.worker.capture import Capture
from sweep.worker.environment import trial_environment
from sweep.worker.job import Access, Job, Site, Verdict
from sweep.worker.parent import inherit
from sweep.worker.template import GRACE_SECONDS, Template
from sweep.worker.trial import ANSWER, PRUNED, Request
from sweep.worker.used_files import UsedFiles

_BATCH_SECONDS = 0.5
_MAX_POINTS = 5_000
_SECONDS_BETWEEN_COPIES = 60
_EXIT_SECONDS = 30
_STILL_RUNNING = (
    f"a thread or process was still running {_EXIT_SECONDS} s after the study had returned, and "
    "was stopped. If it writes files, wait for it before you return."
)


class Worker:
    """Makes one attempt after another, each forked from the same template."""

    def __init__(self, name: str, has_gpu: bool, scratch: Path, has_input: bool = False) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self.name, self.has_gpu, self.scratch = name, has_gpu, scratch
        self.own = Path(tempfile.mkdtemp(dir=scratch))
        self.log, self.stack = self.own / "used", self.own / "stack"
        self.input = [0] if has_input else []
        self.best_sources: dict[str, int] = {}
        self._template: Template | None = None
        self._gpu_works = False
        self._obstacles: dict[Access, str | None] = {}

    def check_node(self, access: Access) -> str | None:
        """Why its node cannot run trials. Finding that out may take minutes, so it is done once."""
        if access not in self._obstacles:
            self._obstacles[access] = node.obstacle(access)
        return self._obstacles[access]

    def check_gpu(self, site: Site) -> str | None:
        """Why its GPU is of no use. Unless that stops the sweep, it then goes on without."""
        if self._gpu_works or not (self.has_gpu and site.gpu_check):
            return None
        problem = gpu.obstacle(trial_environment(site.variables, site.threads, has_gpu=True))
        self._gpu_works = not problem
        self.has_gpu = not problem or site.gpu_check == "stop"
        return problem

    def snapshot(self, site: Site) -> Snapshot:
        """Without the driver's, an empty one, so that trials still log what they read."""
        return Snapshot(Path(site.snapshot or self.scratch / "snapshot"))

    def template(self, site: Site) -> Template:
        if self._template and self._template.connection.poll():  # it died while it waited
            self.close()
        if self._template is None:
            variables = trial_environment(site.variables, site.threads, self.has_gpu)
            if site.data:
                variables["SWEEP_DATA"] = str(site.data.open(self.scratch))
            snapshot = self.snapshot(site).folder
            paths = os.pathsep.join(filter(None, [STARTUP, variables.get("PYTHONPATH")]))
            variables |= {SNAPSHOT: str(snapshot), LOG: str(self.log), "PYTHONPATH": paths}
            variables[FOLDER] = str(self.own)
            if site.snapshot:
                variables["SWEEP_BASH_ENV"] = variables.get("BASH_ENV", "")
                variables["BASH_ENV"] = str(snapshot / "bash_env")
            self._template = Template(variables, site.import_path, site.libraries)
        return self._template

    def close(self) -> None:
        if self._template:
            self._template.kill()
        self._template = None


class Attempt:
    """Asking for the next batch confirms that the last one is in the journal."""

    def __init__(self, job: Job, worker: Worker) -> None:
        self._job, self._worker = job, worker
        self._files = node.files_of(job, worker.scratch)
        self._batches = self._run()
        self._template: Template | None = None
        self._capture = Capture(worker.own, worker.best_sources)
        self._questions: list[tuple[str, int]] = []
        self._unread = b""
        self._trained = job.trial.trained and vars(job.trial.trained)
        self._ending: Event | None = None
        self._code: int | None = None
        self._seconds = 0.0
        """Of running. Time spent suspended is no part of it."""
        self._limit = float("inf")
        self.is_over = False

    def next_batch(self) -> list[Event]:
        return next(self._batches)

    def obey(self, verdict: Verdict) -> None:
        if self._template is None or self._ending:
            self._ending = self._ending or {"event": "interrupted"}
        elif verdict == "stop":
            self._stop({"event": "interrupted"})
        elif self._job.site.is_program or not self._capture.has_own:
            self._stop({"event": "pruned"})
        else:
            self._answer(PRUNED)  # a function stops in `trial.log`, so its `finally` blocks run

    def _run(self) -> Iterator[list[Event]]:
        site, name = self._job.site, self._worker.name
        try:
            if problem := site.access and self._worker.check_node(site.access):
                ending = failure.blocked(name, problem) | {"is_unfit": True}
            elif (problem := self._worker.check_gpu(site)) and site.gpu_check == "stop":
                ending = failure.blocked(name, f"cannot run the trial. {problem}")
            else:
                with ExitStack() as stack:
                    request, output = self._open(stack)
                    resumes = self._files.folder.checkpoint.exists()
                    started: Event = {"event": "started", "node": name, "resumes": resumes}
                    if parent := self._job.trial.parent:
                        started |= {"resumes": False} | inherit(
                            parent, request.own, self._worker.own
                        )
                        patiently(self._files.keep)
                    if problem:
                        warning = f"{problem}\nUntil then, trials on {name} run on the CPUs."
                        started["warnings"] = [warning, *started.get("warnings", ())]
                    yield [started]
                    ending = yield from self._follow(request, output, stack)
                self._capture.keep_artifacts(self._files.folder.files)
                patiently(self._files.keep)  # a trial ends only once its files are safe
                self._files.discard()
        except Exception as error:
            self._worker.close()
            problem = failure.obstacle(error, self._files.folder.path)
            ending = failure.blocked(name, problem or f"cannot run the trial: {error}.")
        self.is_over = True
        yield [*self._capture.batch(is_last=True), ending]

    def _open(self, stack: ExitStack) -> tuple[Request, BinaryIO]:
        job, own, scratch = self._job, self._files.folder, self._worker.scratch
        self._files.discard()
        patiently(lambda: self._files.fetch(checkpoint=True))
        own.files.mkdir(parents=True, exist_ok=True)
        output = stack.enter_context(own.output.open("ab"))
        _await_earlier_attempt(output)
        for leftover in own.path.glob(".*.partial"):
            leftover.unlink(missing_ok=True)
        if job.trial.is_afresh and own.checkpoint.exists():
            own.checkpoint.replace(own.checkpoint.with_suffix(".diverged"))
            patiently(self._files.keep)
        folder = job.site.folder.open(scratch)
        folder = folder if folder.is_dir() else scratch  # an installed study needs none
        (if_smaller := node.smaller_mark(job, scratch)).unlink(missing_ok=True)
        self._worker.template(job.site)
        request = Request(
            job,
            self._worker.name,
            self._worker.has_gpu,
            own,
            folder,
            job.site.prepared.open(scratch),
            job.measuring.folder.open(scratch) if job.measuring else folder,
            self._worker.stack,
            if_smaller,
        )
        return request, output

    def _follow(
        self, request: Request, output: BinaryIO, stack: ExitStack
    ) -> Generator[list[Event], None, Event]:
        if self._ending:  # stopped before it began
            return self._ending
        used = UsedFiles(request, self._worker.snapshot(self._job.site), self._worker.log)
        self._capture.begin(self._job, request.own)
        self._trial, theirs = socket.socketpair()
        stack.enter_context(self._trial)
        self._template = self._worker.template(self._job.site)
        with theirs:
            self._template.fork(request, [theirs.fileno(), output.fileno(), *self._worker.input])
        self._looked = self._sent = kept = time.monotonic()
        is_flushed = True
        while True:
            self._gather()
            if self._code is not None:
                return self._conclude(request) | used.in_all()
            questions, self._questions = self._questions, []
            kinds = {kind for kind, _ in questions}
            batch = self._capture.batch(is_last="flush" in kinds)
            if batch or self._is_due():
                is_flushed &= not batch
                yield [*used.news(), *batch]
                self._sent = time.monotonic()
            if "flush" in kinds and not is_flushed:
                is_flushed = True
                yield [{"event": "flush"}]
            if "keep" in kinds:
                patiently(self._files.keep)
            elif time.monotonic() - kept > _SECONDS_BETWEEN_COPIES:
                kept = time.monotonic()
                with suppress(OSError):  # for a program, which never calls `save`
                    self._files.keep()
            for _, number in questions:
                self._answer(number)

    def _gather(self) -> None:
        """Listen until a batch is due, the trial waits for an answer, or it has ended."""
        assert self._template
        sources: list[Any] = [self._trial, self._template.connection]
        while self._code is None and not self._questions and self._capture.count() < _MAX_POINTS:
            # A gap of over a second means that the driver, or this whole node, was suspended.
            self._seconds += min((now := time.monotonic()) - self._looked, 1)
            self._looked = now
            if self._seconds > self._limit:
                if self._ending and self._ending["event"] == "finished":
                    self._capture.warnings[_STILL_RUNNING] = None
                self._stop({"event": "timeout"})
            if self._is_due():
                return
            ready = wait(sources, 0.1)
            if self._trial in ready and self._read():
                continue
            self._capture.read()
            sources = [each for each in sources if each is not self._trial or each not in ready]
            if self._template.connection in ready:
                try:
                    self._code = self._template.connection.recv()
                except (EOFError, ConnectionError):
                    self._worker.close()
                    self._code, self._ending = -signal.SIGTERM, None

    def _is_due(self) -> bool:
        patience = _BATCH_SECONDS if self._capture.count() else self._job.site.heartbeat
        return time.monotonic() - self._sent > patience

    def _read(self) -> bool:
        """Whether there was anything."""
        try:
            received = self._trial.recv(1 << 16)
        except ConnectionError:
            return False
        self._capture.read()  # what the trial logged before it said this
        *lines, self._unread = (self._unread + received).split(b"\n")
        for kind, content in map(json.loads, lines):
            if kind == "point":
                self._capture.add_own(content)
            elif kind == "loaded":
                if not self._ending and self._job.site.timeout:
                    self._limit = self._seconds + self._job.site.timeout
            elif kind == "trained":
                results = self._capture.results(content["results"], set(self._job.trial.params))
                self._trained = self._trained if self._ending else content | {"results": results}
            elif kind == "ending":
                if not self._ending:  # and the process has a while to end by itself
                    patience = _EXIT_SECONDS if content["event"] == "finished" else GRACE_SECONDS
                    self._ending, self._limit = content, self._seconds + patience
            else:
                self._questions.append((kind, content))
        return bool(received)

    def _stop(self, ending: Event) -> None:
        """Whatever the trial returns from here on, it was cut short."""
        assert self._template
        self._ending, self._limit = self._ending or ending, float("inf")
        with suppress(ConnectionError):
            self._template.stop()

    def _answer(self, number: int) -> None:
        with suppress(OSError):
            self._trial.send(ANSWER.pack(number), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)

    def _conclude(self, request: Request) -> Event:
        ending, output = self._ending, node.last_output(request.own.output)
        if ending is None:
            if self._code == -signal.SIGTERM:  # if its node is going, the trial is not to blame
                time.sleep(node.SHUTDOWN_SECONDS)
            ending = failure.died(self._code or 0, output, request.own.path, request.node)
        elif ending["event"] == "timeout":
            place = "" if self._job.site.is_program else failure.last_stack(request.stack)
            ending = failure.timed_out(self._job.site.timeout or 0, place, output)
        given, site = ending.get("results", {}), self._job.site
        if ending["event"] == "finished":
            parameters = {*self._job.trial.params, *ending["defaults"]}
            ending["results"] = self._capture.results(given, parameters)
            self._capture.check_names(site, {*ending["results"], *parameters})
        ending |= self._capture.notes(given, "a line of JSON" if site.is_program else "the study")
        is_measure_to_blame = ending["event"] == "failed" and self._trained
        return ending | (self._trained or {}) if is_measure_to_blame else ending


def _await_earlier_attempt(output: BinaryIO) -> None:
    """One whose worker was killed may still be saving. It holds the lock with its stdout."""
    for _ in range(10 * (GRACE_SECONDS + 2)):
        try:
            return fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
        except OSError:  # on a disk that cannot tell
            break
    return None
