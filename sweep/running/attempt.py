"""One attempt at a trial, inside a worker process that is reused for the next."""

import faulthandler
import functools
import os
import random
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sweep.loading.code_version import code_version
from sweep.loading.measure import Measure, load_measure
from sweep.loading.params import ParamsType
from sweep.loading.study import Study, load_study
from sweep.running.job import Job
from sweep.running.live_trial import LiveTrial
from sweep.running.outbox import Outbox
from sweep.store.journal import Event
from sweep.values import plain

_BATCH_SECONDS = 0.5
_WATCHDOG_GRACE = 10.0
_for_the_worker_s_life = ExitStack()


class Attempt:
    """Runs the study in a thread, so that its events can be collected while it works."""

    def __init__(self, job: Job, has_gpu: bool) -> None:
        self._job = job
        self._has_gpu = has_gpu
        self._outbox = Outbox()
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
                self._outbox.end(self._timed_out())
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
            ending = _failure(error)
        self._outbox.end(ending)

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
        results: dict[str, Any] = {}
        with self._time_limit():
            if measuring:
                has_checkpoint = measuring.has_checkpoint
            else:
                _reset_libraries(job)
                results |= _results("train", study.train(params_type.build(job.params), trial))
                has_checkpoint = job.store.trial(job.key).checkpoint.exists()
            trial.end_training(has_checkpoint)
            if measure:
                _reset_libraries(job)  # so that it gives the same now as in a backfill
                results |= _results(
                    "measure", measure.function(params_type.build(job.params), trial)
                )
        return {
            "event": "finished",
            "results": results,
            "code": code,
            "has_checkpoint": has_checkpoint,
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

    def _timed_out(self) -> Event:
        frame = sys._current_frames().get(self._thread.ident or 0)
        stack = _the_study_s(traceback.extract_stack(frame)) if frame else []
        return timed_out(self._job, "It had reached:\n" + "".join(traceback.format_list(stack)))


def timed_out(job: Job, details: str) -> Event:
    error = f"Timed out after {job.timeout:g} s. Raise `timeout`, and run the sweep again."
    return {"event": "failed", "error": error, "traceback": details, "cause": "timeout"}


@functools.cache
def _load(written: str, folder: Path) -> tuple[Study, ParamsType, str]:
    study = load_study(written, folder)
    _for_the_worker_s_life.enter_context(study.surroundings())
    return study, ParamsType(study.train), code_version(study.module)


@functools.cache
def _load_measure(study: Study, written: str | None, folder: Path) -> Measure:
    measure = load_measure(study, written, folder)
    if measure.home is not study:
        _for_the_worker_s_life.enter_context(measure.home.surroundings())
    return measure


def _device(has_gpu: bool) -> str:
    if has_gpu and find_spec("torch"):
        import torch

        has_gpu = torch.cuda.is_available()  # a node can declare GPUs that it lacks
    return "cuda" if has_gpu else "cpu"


def _reset_libraries(job: Job) -> None:
    """So that a trial's result does not depend on what its worker ran before."""
    random.seed(job.seed)
    np.random.seed(job.seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(job.seed)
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


def _failure(error: BaseException) -> Event:
    report = traceback.TracebackException.from_exception(error)
    raised_at = report.stack[-1]
    report.stack[:] = _the_study_s(report.stack) or report.stack
    return {
        "event": "failed",
        "error": f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": "),
        "traceback": "".join(report.format())[-20_000:],
        "cause": f"{type(error).__name__} at {raised_at.filename}:{raised_at.lineno}",
    }


def _the_study_s(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if frame.filename not in (__file__, threading.__file__)]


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
