"""NVIDIA's Multi-Process Service (MPS), under which the trials on a card run at the same time.

A private one lasts while any worker of the node holds the lock of its `users` file. Then its
keeper, a process that a killed sweep leaves alive, ends it.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from sweep.worker.cards import VISIBLE
from sweep.worker.processes import is_alive, locked, run

CONTROL = "nvidia-cuda-mps-control"
PIPES = "CUDA_MPS_PIPE_DIRECTORY"
_SECONDS = 10
_SERVER_SECONDS = 120
# The daemon starts its server for the first client, and only then shows whether it can.
_FIRST_CLIENT = """
import ctypes
try:
    cuda = ctypes.CDLL("libcuda.so.1")
except OSError:
    raise SystemExit
if code := cuda.cuInit(0):
    raise SystemExit(f"its first client got CUDA error {code}")
"""


class Unavailable(OSError):
    """Why there is no MPS."""


@dataclass(frozen=True)
class Mps:
    control: str
    pipes: str | None
    """The folder by which clients find it. None is NVIDIA's default."""

    @property
    def variables(self) -> dict[str, str]:
        return {PIPES: self.pipes} if self.pipes else {}

    def ask(self, command: str) -> list[str] | None:
        """The words of its answer, or None if it gave none."""
        code, output, _ = run([self.control], os.environ | self.variables, _SECONDS, f"{command}\n")
        return None if code else output.split()

    def is_up(self) -> bool:
        return self.ask("get_server_list") is not None

    def clients(self) -> list[tuple[int, int]]:
        """The id of each one's server, and its own."""

        def ids(command: str) -> list[int]:
            return [int(word) for word in self.ask(command) or () if word.isdigit()]

        return [(s, own) for s in ids("get_server_list") for own in ids(f"get_client_list {s}")]

    def release(self, processes: Collection[psutil.Process]) -> None:
        """End their work on the card. A signal that came first could break every other client."""
        ids = {process.pid for process in processes}
        for server, client in self.clients() if ids else ():
            if client in ids:
                self.ask(f"terminate_client {server} {client}")


def users_own(variables: Mapping[str, str]) -> Mps | None:
    """The one that a program with these variables would use, if that is running."""
    control = shutil.which(CONTROL, path=variables.get("PATH"))
    return mps if control and (mps := Mps(control, variables.get(PIPES))).is_up() else None


def join(variables: Mapping[str, str], scratch: Path, card: str, stack: ExitStack) -> Mps:
    """The private one of the node that has this `scratch`. It runs until `stack` is closed.

    A daemon that saw only some cards would number them anew, so it sees all. A card that is named
    by its UUID, as every MIG slice is, has a daemon of its own.
    """
    if not (control := shutil.which(CONTROL, path=variables.get("PATH"))):
        raise Unavailable(f"{CONTROL} is not on the PATH")
    only = "" if card.isdigit() else card
    link = scratch / f"mps{only.replace('/', '-')}"
    with locked(scratch / "mps.turn"):
        try:
            stack.enter_context(locked(link / "users", fcntl.LOCK_SH | fcntl.LOCK_NB))
            mps = Mps(control, str(link.readlink()))
        except OSError:  # there is none, or its keeper is ending it
            # Not in `scratch`, which goes sooner, and whose path may be too long for a socket.
            folder = Path(tempfile.mkdtemp(prefix="sweep-mps-", dir="/tmp"))
            stack.enter_context(locked(folder / "users", fcntl.LOCK_SH))
            link.unlink(missing_ok=True)
            link.symlink_to(folder)
            mps = Mps(control, str(folder))
            (folder / "problem").write_text(_start(mps, variables, only))
        if problem := (link / "problem").read_text():
            raise Unavailable(problem)
    return mps


def _start(mps: Mps, variables: Mapping[str, str], card: str) -> str:
    """Why it did not, if so."""
    folder, python = Path(str(mps.pipes)), [sys.executable, "-P", "-c"]
    users = {**variables, **mps.variables, "CUDA_MPS_LOG_DIRECTORY": str(folder)}
    own = {name: value for name, value in users.items() if name != VISIBLE}
    own |= {VISIBLE: card} if card else {}
    keeper = [*python, f"from {__name__} import keep; keep()", mps.control, str(folder)]
    with (log := folder / "start.log").open("wb") as output:  # a daemon would hold a pipe open
        for line, given in ((keeper, dict(os.environ)), ([mps.control, "-d"], own)):
            try:
                subprocess.run(
                    line,
                    env=given,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    timeout=_SERVER_SECONDS,
                    check=True,
                )
            except (OSError, subprocess.SubprocessError) as error:
                said = log.read_text(errors="replace").strip().rpartition("\n")[2]
                return f"it did not start ({said or error})"
    if not _wait_until(mps.is_up):
        return "its daemon does not answer"
    return run([*python, _FIRST_CLIENT], own, _SERVER_SECONDS)[2].strip().rpartition("\n")[2]


def keep() -> None:
    if os.fork():  # out of the worker's family, which a kill takes with it
        os._exit(0)
    mps, folder = Mps(*sys.argv[1:]), Path(sys.argv[2])
    with locked(folder / "users"):
        daemon = []
        with suppress(OSError, ValueError, psutil.Error):
            named = psutil.Process(int((folder / f"{CONTROL}.pid").read_text()))
            if named.environ().get(PIPES) == mps.pipes:  # and no later process with its id
                daemon = [named, *named.children()]
        _wait_until(lambda: not mps.clients())  # the last trials may still be stopping
        mps.ask("quit")
        if not _wait_until(lambda: not any(is_alive(process.pid) for process in daemon)):
            for process in daemon:
                with suppress(psutil.Error):
                    process.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _wait_until(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _SECONDS
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_met
