"""One attempt at a trial, inside a worker process that is reused for the next."""

import faulthandler
import functools
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sweep.loading.measure import Measure, load_measure
from sweep.loading.params import ParamsType
from sweep.loading.study import Study, load_study
from sweep.running import failure
from sweep.running.job import Job, Trained
from sweep.running.live_trial import LiveTrial
from sweep.running.outbox import Outbox
from sweep.running.seeding import TorchSeeder, seed_libraries
from sweep.store.journal import Event
from sweep.values import plain

_BATCH_SECONDS = 0.5
_WATCHDOG_GRACE = 10.0
_until_exit = ExitStack()


class Attempt:
    """Runs the study in a thread, so that its events can be collected while it works."""

    def __init__(self, job: Job, has_gpu: bool) -> None:
        self._job = job
        self._has_gpu = has_gpu
        self._outbox = Outbox()
        self._trained = job.trained
        self._deadline: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.spoilt_process = False
        """Whether the process must end, because the trial still runs or may have broken CUDA."""
        self._thread.start()

    def next_events(self) -> tuple[list[Event], bool]:
        """Wait for a batch, and say if it is the last. Asking again confirms that it was stored."""
        while True:
            if self._deadline and time.monotonic() > self._deadline:
                self.spoilt_process = True
                self._fail(failure.timed_out(self._job, failure.whereabouts(self._thread)))
            events, is_last = self._outbox.take(_BATCH_SECONDS)
            if events:
                return events, is_last

    def _run(self) -> None:
        folder = self._job.store.trial(self._job.key)
        try:
            folder.files.mkdir(parents=True, exist_ok=True)
            with _output_to(folder.output):
                ending = self._work()
        except BaseException as error:  # sys.exit() in a study is a failure like any other
            self.spoilt_process = self._has_gpu
            self._fail(failure.raised(error))
        else:
            self._outbox.end(ending)

    def _fail(self, ending: Event) -> None:
        self._outbox.end(ending | vars(self._trained) if self._trained else ending)

    def _work(self) -> Event:
        job, measuring = self._job, self._job.measuring
        study, params_type, code = _load(job.study, job.folder)
        measure = None
        if measuring:
            measure = _load_measure(study, measuring.function, measuring.folder)
        elif study.defines("measure"):
            measure = _load_measure(study, None, job.folder)
        os.chdir(job.folder)
        trial = LiveTrial(job, _device(self._has_gpu), self._outbox)
        with self._time_limit(), TorchSeeder(job.seed):
            if self._trained is None:
                _reset_libraries(job)
                returned = study.train(params_type.build(job.params), trial)
                has_checkpoint = job.store.trial(job.key).checkpoint.exists()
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
        if timeout := self._job.timeout:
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


def _device(has_gpu: bool) -> str:
    if has_gpu and find_spec("torch"):
        import torch

        has_gpu = torch.cuda.is_available()  # a node can declare GPUs that it lacks
    return "cuda" if has_gpu else "cpu"


def _reset_libraries(job: Job) -> None:
    seed_libraries(job.seed)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(job.threads)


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


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """By file descriptor, so that C libraries and child processes are caught too."""
    originals = {number: os.dup(number) for number in (1, 2)}
    with path.open("ab") as file:
        for number in originals:
            os.dup2(file.fileno(), number)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, original in originals.items():
            os.dup2(original, number)
            os.close(original)
