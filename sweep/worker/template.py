"""The template: a process that has imported the heavy libraries, and forks each attempt.

Even after its worker has died, it ends all that an attempt starts, and closes its folder. So it
leaves the worker's family, which Ray would kill first, and it adopts orphans. It never runs the
user's code.
"""

import ctypes
import gc
import importlib.util
import os
import re
import signal
import site
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from sweep.code.sources import imported_names
from sweep.imports import product_imports
from sweep.startup.sweep_capture import FOLDER
from sweep.startup.sweep_files import is_installed
from sweep.worker.output import Output
from sweep.worker.processes import end_session, session, signal_descendants

if TYPE_CHECKING:
    from sweep.worker.mps import Mps
    from sweep.worker.trial import Launch

GRACE_SECONDS = 5
"""Between SIGTERM and SIGKILL."""

_FORK_SAFE = {
    *("numpy", "scipy", "pandas", "sklearn", "statsmodels", "numba"),
    *("torch", "torchvision", "transformers", "lightning", "pytorch_lightning"),
}
_SETS_VARIABLES = re.compile(rb"environ\[.*?\] *\+?=[^=]|environ\.(setdefault|update)|load_dotenv")
_PR_SET_CHILD_SUBREAPER = 36
_HEARD = (signal.SIGCHLD, signal.SIGTERM)


def libraries_of(files: Iterable[Path], nearby: Iterable[Path]) -> tuple[str, ...]:
    """What to import ahead of a study's `files`. Nothing, if that might change what they do.

    They may set variables that a library reads first, or hide one behind a module of their own.
    """
    texts = {file: file.read_bytes() for file in files}
    imported = {name for file in texts for name in imported_names(file)}
    own = {file.stem for file in texts} | {f.parent.name for f in nearby if f.stem == "__init__"}
    own &= _FORK_SAFE | {name.partition(".")[0] for name in imported}
    installed = filter(None, (PathFinder.find_spec(name, site.getsitepackages()) for name in own))
    is_hiding = any(spec.origin and Path(spec.origin).resolve() not in texts for spec in installed)
    if is_hiding or any(map(_SETS_VARIABLES.search, texts.values())):
        return ()
    names = {name for name in imported if name.partition(".")[0] in _FORK_SAFE}
    if any(b"torch" in text and b"optim" in text for text in texts.values()):
        names.add("torch._dynamo")  # which torch's optimisers import at their first use
    return tuple(sorted(names))


class Template:
    """The worker's handle on it. Once it has died, each call raises EOFError or ConnectionError."""

    def __init__(
        self, environment: Mapping[str, str], import_path: Sequence[str], libraries: Sequence[str]
    ) -> None:
        self.connection, theirs = Pipe()
        start = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
        with theirs:
            subprocess.run(
                start, env=environment, stdin=theirs.fileno(), check=True, process_group=0
            )
        self._session = self.connection.recv()
        self._mps: Mps | None = None
        self.connection.send((import_path, libraries))

    def fork(self, launch: "Launch", descriptors: Sequence[int]) -> None:
        """Run `trial.main(launch, *descriptors)`. Its exit code comes once all of it has ended."""
        self._mps = launch.mps
        self.connection.send((launch, len(descriptors)))
        for descriptor in descriptors:
            send_handle(self.connection, descriptor, self._session)

    def stop(self) -> None:
        self.connection.send(None)

    def kill(self) -> None:
        if self._mps:
            self._mps.release(session(self._session))
        self.connection.close()
        end_session(self._session)


def main() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # as in a shell, whatever Ray's worker has set
    signal.signal(signal.SIGINT, signal.default_int_handler)
    worker = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        worker.send(os.getpid())
        trial = _serve(worker)
    except (EOFError, ConnectionError):
        os._exit(0)
    trial()


def _serve(worker: Connection) -> Callable[[], None]:
    """Returns only in a forked process, which then ends as any Python program does."""
    import_path, libraries = worker.recv()
    sys.path += [folder for folder in import_path if folder not in sys.path]
    with product_imports():
        from sweep.worker import trial
    _import(libraries)
    gc.freeze()  # or else each collection in a trial would copy these pages
    while True:
        if (message := worker.recv()) is None:  # a stop that came too late
            continue
        launch, count = message
        descriptors = [recv_handle(worker) for _ in range(count)]
        if (child := os.fork()) == 0:
            worker.close()
            return lambda: trial.main(launch, *descriptors)
        os.close(descriptors[0])
        try:
            worker.send(_supervise(child, worker, launch))
        except (EOFError, ConnectionError):
            with suppress(OSError):
                Output(descriptors[2], descriptors[3], launch.job.site.own_mask()).take(
                    is_last=True
                )
            with suppress(OSError):
                launch.work.close()  # under the lock that comes with the trial's log
            raise
        for descriptor in descriptors[1:]:
            os.close(descriptor)


def _import(libraries: Sequence[str]) -> None:
    was_set = "PYTORCH_NVML_BASED_CUDA_CHECK" in os.environ
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")  # asks without starting CUDA
    for name in libraries:
        with suppress(Exception):  # the trial will meet the same error, or the name is no module
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and is_installed(str(spec.origin)):  # or else the trial has a copy of its own
                importlib.import_module(name)
    if numba := sys.modules.get("numba"):
        numba.njit(lambda: None)()  # its first use sets up the compiler, which takes half a second
    if not was_set:
        del os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"]


def _supervise(child: int, worker: Connection, launch: "Launch") -> int:
    """The child's exit code, once it and all that it started have ended."""
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    for number in _HEARD:
        signal.signal(number, lambda *_: None)
    code, deadline, is_wanted, is_last = None, None, True, False
    with signals, wakeup, suppress(ChildProcessError):  # which means that no descendant is left
        while deadline is None or time.monotonic() < deadline + 60:  # some cannot be killed
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(ended[1]) if ended[0] == child else code
            if deadline is None and (code is not None or not is_wanted):
                _signal_trial(signal.SIGTERM, launch.mps)
                deadline = time.monotonic() + GRACE_SECONDS
            elif deadline and time.monotonic() > deadline:
                _signal_trial(signal.SIGKILL, launch.mps)
            ready = wait([signals] if is_last else [signals, worker], deadline and 0.1)
            if signals in ready and signal.SIGTERM in signals.recv(1024):  # the node is going
                is_wanted, is_last = False, True
            elif worker in ready:
                is_wanted = False
                try:
                    worker.recv()
                except (EOFError, ConnectionError):
                    is_last = True
                    _compare_memory(launch.if_smaller)
    if is_last:
        raise EOFError
    signal.set_wakeup_fd(-1)
    for number in _HEARD:
        signal.signal(number, signal.SIG_DFL)
    return -signal.SIGKILL if code is None else code


def _signal_trial(number: int, mps: "Mps | None") -> None:
    if mps:
        mps.release(psutil.Process().children(recursive=True))
    signal_descendants(number)


def _compare_memory(if_smaller: Path) -> None:
    """When memory runs low, Ray kills workers by their own size, and cannot see a trial's."""
    with suppress(psutil.Error, OSError, ValueError):
        listed = psutil.process_iter(["environ", "memory_info"], ad_value=None)
        trials = [each for each in listed if FOLDER in (each.info["environ"] or ())]
        largest = max(trials, key=lambda each: each.info["memory_info"].rss)
        if os.getpid() not in [each.pid for each in (largest, *largest.parents())]:
            if_smaller.touch()
    time.sleep(0.2)  # for the other templates to look as well
