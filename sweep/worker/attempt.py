"""One attempt at a trial, inside a worker process that is reused for the next."""

import faulthandler
import functools
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep.store.journal import Event
from sweep.store.trial_files import Keeper
from sweep.values import plain
from sweep.worker import environment, failure, node
from sweep.worker.failure import TrialFailure
from sweep.worker.job import Job, Trained
from sweep.worker.loading import Measure, Study, load_measure, load_study
from sweep.worker.outbox import Outbox
from sweep.worker.output import last_output, output_to
from sweep.worker.params import ParamsType
from sweep.worker.seeding import TorchSeeder, seed_libraries
from sweep.worker.trial import LiveTrial, Pruned

_BATCH_SECONDS = 0.5
_WATCHDOG_GRACE = 10.0
_until_exit = ExitStack()


@dataclass(frozen=True)
class Host:
    """What a worker knows of where it is."""

    name: str
    has_gpu: bool
    scratch: Path


class Attempt:
    """Runs the study in a thread, so that its events can be collected while it works."""

    def __init__(self, job: Job, host: Host) -> None:
        self._job = job
        self._host = host
        self._keeper = Keeper(node.shelf_of(job, host.scratch))
        self._outbox = Outbox()
        self._trained = job.trained
        self._deadline: float | None = None
        self._is_ending = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.spoilt_process = False
        """Whether the process must end, because the trial still runs or may have broken CUDA."""
        self._thread.start()

    def next_events(self) -> tuple[list[Event], bool]:
        """Wait for a batch, and say if it is the last. Asking again confirms that it was stored."""
        while True:
            if self._deadline and time.monotonic() > self._deadline:
                self._time_out()
            events, is_last = self._outbox.take(_BATCH_SECONDS)
            if events:
                return events, is_last

    def prune(self) -> None:
        """Takes effect when the trial next logs."""
        self._outbox.is_pruned = True

    def _run(self) -> None:
        site, scratch = self._job.site, self._host.scratch
        try:
            if problem := site.access and node.unfitness(site.access):
                self._outbox.end(failure.blocked(self._host.name, problem))
                return
            self._keeper.open()
            if self._job.is_afresh and (spoilt := self._keeper.folder.checkpoint).exists():
                spoilt.replace(spoilt.with_suffix(".diverged"))
                self._keeper.keep()
            folder, prepared = node.open_site(site, scratch)
            if not folder.is_dir():  # an installed study needs none
                scratch.mkdir(parents=True, exist_ok=True)
                folder = scratch
        except Exception as error:
            problem = failure.obstacle(error, scratch) or f"cannot open the trial's files: {error}."
            self._outbox.end(failure.blocked(self._host.name, problem))
            return
        resumes = self._keeper.folder.checkpoint.exists()
        self._outbox.begin({"event": "started", "node": self._host.name, "resumes": resumes})
        try:
            with output_to(self._keeper.folder.output):
                ending = self._work(folder, prepared)
        except Pruned:
            ending = {"event": "pruned"}
        except BaseException as error:  # sys.exit() in a study is a failure like any other
            self.spoilt_process |= self._host.has_gpu and not isinstance(error, TrialFailure)
            ending = self._failure(error)
        self._end(ending)

    def _time_out(self) -> None:
        self.spoilt_process, self._deadline = True, None
        faulthandler.cancel_dump_traceback_later()
        is_program = isinstance(self._job.site.study, tuple)
        details = "" if is_program else failure.whereabouts(self._thread)
        output = last_output(self._keeper.folder.output)
        self._end(failure.timed_out(self._job.site.timeout or 0, details, output))

    def _failure(self, error: BaseException) -> Event:
        problem = failure.obstacle(error, self._keeper.folder.path)
        return failure.blocked(self._host.name, problem) if problem else failure.raised(error)

    def _end(self, ending: Event) -> None:
        """A trial ends only once its files are safe."""
        if not self._is_ending.acquire(blocking=False):  # it returned just as its time ran out
            return
        try:
            if ending["event"] != "blocked":
                self._keeper.close()
        except Exception as error:
            ending = self._failure(error)
        is_measure_to_blame = ending["event"] == "failed" and self._trained
        self._outbox.end(ending | vars(self._trained) if is_measure_to_blame else ending)

    def _work(self, folder: Path, prepared: Path) -> Event:
        job, measuring = self._job, self._job.measuring
        environment.limit_later_libraries(job.site.threads, self._host.has_gpu)
        study, params_type, code = _load(job.site.study, folder)
        measure = None
        if measuring:
            home = measuring.folder.open(self._host.scratch)
            measure = _load_measure(study, measuring.function, home)
        elif study.defines("measure"):
            measure = _load_measure(study, None, folder)
        os.chdir(folder)
        device = environment.device(self._host.has_gpu)
        trial = LiveTrial(job.seed, device, prepared, self._keeper, self._outbox, job.watched)
        with self._time_limit(), TorchSeeder(job.seed):
            if self._trained is None:
                _reset_libraries(job)
                returned = study.train(params_type.build(job.params), trial)
                has_checkpoint = self._keeper.folder.checkpoint.exists()
                self._trained = Trained(_results("train", returned), has_checkpoint)
            trial.end_training(self._trained.has_checkpoint)
            measured = {}
            if measure:
                _reset_libraries(job)  # so that it gives the same now as in a backfill
                returned = measure.function(params_type.build(job.params), trial)
                measured = _results("measure", returned)
        return {
            "event": "finished",
            "results": self._trained.results | measured,
            "code": code,
            "defaults": params_type.defaults(job.params),
            "has_checkpoint": self._trained.has_checkpoint,
            "measured_by": [measure.version] if measure else [],
        }

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        if timeout := self._job.site.timeout:
            self._deadline = time.monotonic() + timeout
            # A trial stuck while holding the GIL stops every Python thread, but not this one.
            faulthandler.dump_traceback_later(timeout + _WATCHDOG_GRACE, exit=True, file=2)
        try:
            yield
        finally:
            self._deadline = None
            faulthandler.cancel_dump_traceback_later()


@functools.cache
def _load(written: str | tuple[str, ...], folder: Path) -> tuple[Study, ParamsType, str]:
    study = load_study(written, folder)
    _until_exit.enter_context(study.surroundings())
    return study, ParamsType(study.train), study.version()


@functools.cache
def _load_measure(study: Study, written: str | None, folder: Path) -> Measure:
    measure = load_measure(study, written, folder)
    if measure.home is not study:
        _until_exit.enter_context(measure.home.surroundings())
    return measure


def _reset_libraries(job: Job) -> None:
    seed_libraries(job.seed)
    environment.limit_loaded_torch(job.site.threads)


def _results(function: str, returned: Any) -> dict[str, Any]:
    if returned is None:
        return {}
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise TypeError(f'`{function}` returned a {kind}. Return a mapping: {{"score": 0.9}}.')
    results = {}
    for name, value in returned.items():
        try:
            results[str(name)] = plain(value)
        except TypeError as error:
            raise TypeError(f"the result `{name}` cannot be stored: {error}.") from None
    return results
