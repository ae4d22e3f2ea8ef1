"""The process that holds the `Sync`, so that MLflow loads and writes on another core."""

import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from analysis.report import collecting_rarely
from sweep.masking import Mask
from sweep.screen import say, warn
from sweep.store.done import Done
from sweep.store.folder import SweepFolder
from sweep.store.journal import Journal
from sweep.store.plan import load_plan
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.sync import AGAIN, Sync
from sweep.worker.processes import when_orphaned

_OPTIONAL = {"numpy", "pandas", "pyarrow", "scipy"}
_START = f"""
from sweep.imports import product_imports
with product_imports():
    from {__name__} import main
    main()
"""


class _Check:
    """Whether a server takes the user's login."""


@dataclass(frozen=True)
class _Finish:
    report: Path | None
    is_hurried: bool


class SyncProcess:
    """It is not started if the store's own MLflow is as the last complete copy left it."""

    def __init__(self, journal: Journal, scratch: Path) -> None:
        self.report: Path | None = None
        """To be copied, once it is written."""
        self.is_hurried = False
        """Whether to leave long curves for the next run."""
        self._folder, self._stack = journal.folder, ExitStack()
        self._done = Done(journal, "mlflow", [location.embedded_database(), self._folder.report])
        self._connection: Connection | None = None
        self._mask: Mask | None = None
        (output := scratch / "sync.log").touch()
        self._output = self._stack.enter_context(output.open(encoding="utf-8", errors="replace"))

    def __enter__(self) -> Self:
        return self

    def start(self) -> Connection:
        """The first time, this refuses a server's wrong address or login."""
        if not self._connection:
            self._connection, theirs = Pipe()
            self._stack.enter_context(self._connection)
            self._stack.enter_context(_child(theirs, self._folder, Path(self._output.name)))
            if location.is_server():
                self._ask(_Check())
        return self._connection

    def follow(self, mask: Mask) -> None:
        """Start copying under the stored plan, or go on under a later one."""
        self._mask = mask
        if not self._is_needless():
            with suppress(ConnectionError):
                self.start().send(mask)

    def pass_on(self) -> None:
        """What the child has said, since this process may be showing a bar."""
        if said := self._output.read().rstrip():
            say(said, "yellow")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if self._mask is None or self._is_needless():
                return
            if not self._connection:
                self.follow(self._mask)
            is_done = self._ask(_Finish(self.report, self.is_hurried or kind is KeyboardInterrupt))
        if is_done is None:
            warn(f"the copy to MLflow ended unexpectedly.\n{AGAIN}")
        elif is_done and self.report and not location.chosen_uri():
            self._done.remember(True)

    def _is_needless(self) -> bool:
        return not (self._connection or location.chosen_uri()) and bool(self._done.recall())

    def _ask(self, request: _Check | _Finish) -> bool | None:
        """None if the child has died."""
        try:
            (child := self.start()).send(request)
            while not child.poll(0.25):
                self.pass_on()
            reply: bool | InputError = child.recv()
        except (EOFError, ConnectionError):
            return None
        finally:
            self.pass_on()
        if isinstance(reply, InputError):
            raise reply
        return reply


@contextmanager
def _child(connection: Connection, folder: SweepFolder, output: Path) -> Iterator[None]:
    with connection, output.open("wb") as file:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(os.getpid()), str(folder.path)],
            stdin=connection.fileno(),
            stdout=file,
            stderr=file,
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"},
            start_new_session=True,
        )
    with child:
        try:
            yield
        finally:
            child.kill()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # which Slurm sends to every process
    when_orphaned(int(sys.argv[1]), lambda: os._exit(0))
    with suppress(ImportError), collecting_rarely():  # which the sync reports
        # MLflow loads these if it can, for features of no use here.
        sys.modules.update(absent := dict.fromkeys(_OPTIONAL - sys.modules.keys()))  # type: ignore[arg-type]
        try:
            importlib.import_module("sweep.tracking.private")
        finally:
            for name in absent:
                del sys.modules[name]
        importlib.import_module("sweep.tracking.backlog")
    serve(Connection(0), SweepFolder(Path(sys.argv[2])))


def serve(driver: Connection, folder: SweepFolder) -> None:
    with suppress(EOFError, ConnectionError):
        with Sync(folder) as sync:
            while not isinstance(request := driver.recv(), _Finish):
                if isinstance(request, Mask):
                    sync.follow(load_plan(folder), request)
                    continue
                try:
                    sync.check_access()
                    driver.send(True)
                except InputError as refusal:
                    driver.send(refusal)
            sync.report, sync.is_hurried = request.report, request.is_hurried
        driver.send(sync.is_done)
