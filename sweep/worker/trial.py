"""A trial's own process: it loads the study, calls it in the main thread, and tells the worker."""

import atexit
import faulthandler
import operator
import os
import pickle
import select
import signal
import socket
import struct
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sweep.code.work_folder import WorkFolder
from sweep.events import Row, now
from sweep.startup import sweep_capture, sweep_files
from sweep.store import checkpoint
from sweep.store.folder import TrialFolder
from sweep.values import plain
from sweep.worker import failure
from sweep.worker.distributed import refuse_relaunch
from sweep.worker.gpu import OTHER_FRAMEWORKS
from sweep.worker.job import Job, Trained
from sweep.worker.loading import load_measure, load_study, sent_study
from sweep.worker.mps import Mps
from sweep.worker.params import ParamsType
from sweep.worker.reports import Fault, Obstacle, Success
from sweep.worker.seeding import Seeder, seed_libraries

NUMBER = struct.Struct("q")
"""The length of each message to the worker, and each of its answers."""
PRUNED = -1
"""The one answer that comes unasked."""

_until_exit = ExitStack()


@dataclass(frozen=True)
class Launch:
    """A job, with what its worker has made ready on this node."""

    job: Job
    node: str
    has_gpu: bool
    own: TrialFolder
    work: WorkFolder
    folder: Path
    """Where it starts, within `work`."""
    copies: str
    """For `sweep_files`."""
    prepared: Path
    function: Path | None
    measure_folder: Path
    stack: Path
    """Where to say how far the trial had come, when it is stopped."""
    if_smaller: Path
    """The file to make if the worker dies while another trial holds more memory."""
    variables: Mapping[str, str]
    """Those that differ from one attempt to the next."""
    mps: Mps | None


@dataclass(frozen=True)
class Loaded:
    version: str | None
    """Of a study that is installed, since a node may have another than the driver."""


@dataclass(frozen=True)
class Wait:
    """The trial waits until the worker has done this, and answers with the number."""

    until: Literal["judged", "flushed", "kept"]
    number: int


Message = Row | Loaded | Trained | Wait | Success | Fault | Obstacle | Literal["pruned"]


class Pruned(BaseException):
    """Not an Exception, which a study's own handlers would swallow."""


def main(launch: Launch, worker: int, output: int, pipe: int, log: int, *keyboard: int) -> None:
    """It only holds `output`'s other end and the locked `log`, in case its worker dies."""
    os.setpgid(0, 0)
    for descriptor in keyboard:
        os.dup2(descriptor, 0)
    for standard in (1, 2):  # so that C libraries and child processes are caught too
        os.dup2(output, standard)
    os.close(output)
    for descriptor in (worker, pipe, log):
        os.set_inheritable(descriptor, False)
    os.environ.update(launch.variables)
    _enter_folder(launch)
    atexit.register(_until_exit.close)  # first, so that it runs after the study's own
    faulthandler.enable(2)
    faulthandler.register(signal.SIGTERM, launch.stack.open("w"), chain=True)
    trial, pid = LiveTrial(launch, socket.socket(fileno=worker)), os.getpid()
    outcome: Message
    try:
        outcome = _work(launch, trial)
    except Pruned:
        outcome = "pruned"
    except BaseException as error:  # sys.exit() in a study is a failure like any other
        if os.getpid() != pid:  # a fork of the study's, which ends in its own way
            raise
        outcome = failure.raised(error, launch.own.path, launch.node)
    if os.getpid() == pid:
        trial.tell(outcome)
        if launch.mps:  # whose clients must not exit with work on the card, as a pruned one might
            with suppress(Exception):
                if (cuda := sys.modules["torch"].cuda).is_initialized():
                    cuda.synchronize()


def _enter_folder(launch: Launch) -> None:
    os.chdir(launch.folder)
    os.environ["PWD"], sys.argv = str(launch.folder), [""]
    os.environ[sweep_files.COPIES] = launch.copies
    paths = os.environ["PYTHONPATH"].split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join([*paths[:1], *map(sweep_files.in_copy, paths[1:])])
    if not launch.job.site.is_program:  # whose Pythons each do it as they start
        sweep_files.install()
        sys.addaudithook(refuse_relaunch)
        sweep_capture.watch_threads(threading)


def _work(launch: Launch, trial: "LiveTrial") -> Success:
    job, given = launch.job, launch.job.trial
    _until_exit.enter_context(Seeder(given.seed))
    sent, folder, target = launch.function, launch.folder, job.site.study
    study = (
        sent_study(str(target), sent, folder, given.seed) if sent else load_study(target, folder)
    )
    _until_exit.enter_context(study.surroundings())
    params_type, measure = ParamsType(study.train), None
    if job.measuring or study.defines("measure"):
        written = job.measuring.function if job.measuring else None
        folder = Path(sweep_files.in_copy(str(launch.measure_folder)))
        measure = load_measure(study, written, folder)
        _until_exit.enter_context(measure.home.surroundings())
    os.chdir(launch.folder)
    trial.tell(Loaded(study.version() if job.site.package else None))
    if (trained := given.trained) is None:
        seed_libraries(given.seed)
        results = _results("train", study.train(params_type.build(given.params), trial))
        for error in sweep_capture.thread_errors:
            raise error
        trial.tell(trained := Trained(results, launch.own.checkpoint.exists()))
    trial.end_training(trained.has_checkpoint)
    measured = {}
    if measure:
        seed_libraries(given.seed)  # so that it gives the same now as in a backfill
        measured = _results("measure", measure.function(params_type.build(given.params), trial))
    # A library may have brought in a torch that was not checked, and quietly used the CPU.
    may_do_without = job.site.is_program or OTHER_FRAMEWORKS & sys.modules.keys()
    torch = sys.modules.get("torch") if launch.has_gpu and not may_do_without else None
    return Success(
        results=trained.results | measured,
        has_checkpoint=trained.has_checkpoint,
        defaults=params_type.defaults(given.params),
        device="cpu" if torch and not torch.cuda.is_available() else trial.device,
        measured_by=[measure.version()] if measure else [],
        closing=trial.closing() or (),
    )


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


class LiveTrial:
    """Implements `sweep.study.Trial`. A signal handler may call it in the middle of a call."""

    def __init__(self, launch: Launch, worker: socket.socket) -> None:
        self.seed = launch.job.trial.seed
        self.dir = launch.own.files
        self.prepared = launch.prepared
        self.device = "cuda" if launch.has_gpu else "cpu"
        self._checkpoint = launch.own.checkpoint
        self._watched = launch.job.trial.watched
        self._watched_points = 0
        self._worker = worker
        self._turn = threading.RLock()
        self._asked = self._answered = 0
        self._is_pruned = False
        self._pid = os.getpid()
        self._step: int | None = None
        self._saved_at: int | None = None
        self._late: list[tuple[str, int]] = []
        """The points since the last checkpoint that were logged for its own step."""
        self._often_late: set[str] = set()
        self._expects_checkpoint: bool | None = None  # None until training is over

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        self._check_process()
        if not isinstance(values, Mapping) or not hasattr(step, "__index__"):
            raise TypeError('trial.log takes a whole number and a mapping: (3, {"loss": 0.5}).')
        if abs(step) >= 2**63:
            raise ValueError(f"trial.log: step {step} does not fit in 64 bits.")
        numbers = {str(name): _number(name, v) for name, v in values.items() if v is not None}
        if numbers:
            self.tell((operator.index(step), now(), numbers))
            self._step = operator.index(step)
            if step == self._saved_at:
                self._late += [(name, self._step) for name in numbers]
        with suppress(ConnectionError):  # the trial is being stopped, and may still be saving
            if self._watched and self._watched[0] in numbers and step >= self._watched[1]:
                # A quick trial would end before its verdict came, so it waits at each power of two.
                self._watched_points += 1
                if self._watched_points.bit_count() == 1:
                    self._wait("judged")
            self._listen()
        if self._is_pruned and self._expects_checkpoint is None:
            raise Pruned

    def save(self, state: Any) -> None:
        self._check_process()
        if self._expects_checkpoint is not None:
            raise RuntimeError("a measure may not replace the checkpoint. Write to `trial.dir`.")
        self._wait("flushed")  # a trial that resumes from here will not log these points again
        checkpoint.save(state, self._checkpoint)
        self._wait("kept")
        self._often_late |= {name for name, _ in self._late}
        self._saved_at, self._late = self._step, []

    def closing(self) -> list[tuple[str, int]]:
        """The points of a last evaluation, which a longer run would not have at that step."""
        return [point for point in self._late if point[0] not in self._often_late]

    def restore(self) -> Any:
        if not self._checkpoint.exists():
            if self._expects_checkpoint:
                raise FileNotFoundError(f"the trial's checkpoint is missing: {self._checkpoint}")
            return None
        try:
            return checkpoint.load(self._checkpoint)
        except checkpoint.DamagedCheckpoint as error:
            if self._expects_checkpoint is not None:
                raise
            print(f"{error}. The trial starts again from the beginning.", file=sys.stderr)
            self._checkpoint.replace(self._checkpoint.with_suffix(".damaged"))
            return None

    def end_training(self, has_checkpoint: bool) -> None:
        """From here on the checkpoint is a result: it cannot be replaced, or made again."""
        self._expects_checkpoint = has_checkpoint

    def tell(self, message: Message) -> None:
        content = pickle.dumps(message)
        with self._turn, suppress(ConnectionError):
            self._worker.sendall(NUMBER.pack(len(content)) + content, socket.MSG_NOSIGNAL)

    def _wait(self, until: Literal["judged", "flushed", "kept"]) -> None:
        with self._turn:
            self._asked = number = self._asked + 1
            self.tell(Wait(until, number))
            while self._answered < number:
                waiting = select.poll()
                waiting.register(self._worker, select.POLLIN)
                waiting.poll(100)
                self._listen()

    def _listen(self) -> None:
        with self._turn, suppress(BlockingIOError):
            if not (answers := self._worker.recv(NUMBER.size * 64, socket.MSG_DONTWAIT)):
                raise ConnectionError("the sweep has stopped, so nothing more can be saved.")
            for (number,) in NUMBER.iter_unpack(answers):
                self._answered = max(self._answered, number)
                self._is_pruned |= number == PRUNED

    def _check_process(self) -> None:
        if os.getpid() != self._pid:  # its messages would mix with these
            raise RuntimeError("call trial.log and trial.save in the trial's own process.")


def _number(name: str, value: Any) -> float:
    try:
        if not isinstance(value, str | bytes):
            return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise TypeError(f"trial.log: `{name}` is a {type(value).__name__}, but a curve takes numbers.")
