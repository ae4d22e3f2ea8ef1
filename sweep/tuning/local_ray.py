"""The driver's handle on a private Ray, which lives in a child process.

A process of its own keeps Ray's output, signal handlers and environment away from the user's, and
leaves someone to clean up when the driver is killed. This module does not import Ray.
"""

import json
import os
import secrets
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

from sweep.processes import end_session
from sweep.running.resources import Allotment, Node

_MAX_TEMP_PATH = 20  # Ray's sockets go below it, and a socket's path may be 103 bytes long


class RayStopped(ChildProcessError):
    pass


class LocalRay:
    def __init__(self, log: Path, threads: int) -> None:
        self._log = log
        self._threads = threads

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            usual = tempfile.gettempdir()
            parent = usual if len(usual) <= _MAX_TEMP_PATH else "/tmp"
            scratch = Path(tempfile.mkdtemp(prefix="sweep-", dir=parent))
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            self._connection, theirs = Pipe()
            stack.enter_context(self._connection)
            start = "from sweep.tuning.scheduler import main; main()"
            with theirs, self._log.open("ab") as log:
                child = subprocess.Popen(
                    [sys.executable, "-P", "-c", start, str(theirs.fileno()), str(os.getpid())],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=scratch,
                    env=ray_environment(scratch, self._threads),
                    start_new_session=True,
                )
            stack.enter_context(child)
            stack.callback(end_session, child.pid)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def nodes(self) -> list[Node]:
        """Waits for Ray to start."""
        return [Node(*resources) for resources in self._talk(self._connection.recv)]

    def start_tune(self, share: Allotment) -> None:
        self._talk(self._connection.send, (share.cpu, share.gpu, share.slots))

    def serve(self, answer: Callable[[tuple[Any, ...]], Any], patience: float) -> None:
        """Answer Tune's next request, if one comes within `patience` seconds."""
        if self._connection.poll(patience):
            self._talk(self._connection.send, answer(self._talk(self._connection.recv)))

    def _talk(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except (EOFError, ConnectionError):
            raise RayStopped(
                f"Ray stopped unexpectedly; {self._log} may say why. "
                "Nothing is lost: the same command goes on from here."
            ) from None


def ray_environment(scratch: Path, threads: int) -> dict[str, str]:
    # Ray's head asks three cloud metadata services who it is, unless its home holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    inherited = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    # Ray starts in another folder, where relative paths would lead elsewhere.
    for name in ("PYTHONPATH", "SWEEP_DATA"):
        if paths := inherited.get(name):
            absolute = [str(Path(p).expanduser().absolute()) for p in paths.split(os.pathsep)]
            inherited[name] = os.pathsep.join(absolute)
    callers = {"home": str(Path.home()), "path": [str(Path(p).absolute()) for p in sys.path]}
    return inherited | {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "SWEEP_CALLER": json.dumps(callers),  # for the workers to take up again
        "PYTHONUNBUFFERED": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: listen on loopback only
        "RAY_USAGE_STATS_ENABLED": "0",
        **{f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")},
    }
