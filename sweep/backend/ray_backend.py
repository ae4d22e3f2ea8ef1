"""The driver's handle on Ray: a child process that starts a private one, or joins a cluster.

A process of its own keeps Ray's output, signal handlers and environment away from the user's, and
leaves someone to clean up when the driver is killed. This module does not import Ray.
"""

import gc
import os
import re
import secrets
import shutil
import site
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from sweep.backend.protocol import Driver, Reply, Request
from sweep.backend.resources import Allotment, Node
from sweep.study import InputError
from sweep.worker.environment import thread_limits, with_absolute_paths
from sweep.worker.job import Access
from sweep.worker.processes import end_session, when_orphaned


def _check_address(address: str) -> None:
    if address != "auto" and not re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", address):
        raise InputError(
            "--address: give `auto` or HOST:PORT, on the cluster's head. "
            "For the dashboard's http:// address, use `sweep submit`."
        )


class _Live(Request[list[Node]]):
    pass


class _Launchable(Request[list[Node] | None]):
    pass


@dataclass(frozen=True)
class _Check(Request[None]):
    ids: list[str]
    access: Access


@dataclass(frozen=True)
class _TryGpus(Request[str | None]):
    ids: list[str]


@dataclass(frozen=True)
class _SizeCards(Request[float]):
    ids: list[str]


class RayBackend:
    def __init__(self, log: Path, scratch: Path, threads: int, address: str | None) -> None:
        """The child removes `scratch` if the driver is killed."""
        if address is not None:
            _check_address(address)
        self._address, self._log, self._scratch, self._threads = address, log, scratch, threads

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._connection, theirs = Pipe()
            stack.enter_context(self._connection)
            start = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
            arguments = [str(theirs.fileno()), str(os.getpid()), self._address or ""]
            variables = (
                _inherited() if self._address else ray_environment(self._scratch, self._threads)
            )
            with theirs, self._log.open("ab") as log:
                child = subprocess.Popen(
                    [*start, *arguments],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._scratch,
                    env=variables,
                    start_new_session=True,
                )
            stack.enter_context(child)
            stack.callback(end_session, child.pid)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def nodes(self) -> list[Node]:
        return self._ask(_Live())

    def launchable(self) -> list[Node] | None:
        return self._ask(_Launchable()) if self._address else []

    def check(self, nodes: list[Node], access: Access) -> None:
        self._ask(_Check([node.id for node in nodes], access))

    def gpu_obstacle(self, nodes: list[Node]) -> str | None:
        return self._ask(_TryGpus([node.id for node in nodes]))

    def card_gigabytes(self, nodes: list[Node]) -> float:
        return self._ask(_SizeCards([node.id for node in nodes]))

    def start(self, share: Allotment) -> None:
        self._talk(self._connection.send, share)

    def serve(self, driver: Driver, patience: float) -> None:
        if self._connection.poll(patience):
            self._talk(self._connection.send, driver(self._talk(self._connection.recv)))

    def _ask(self, request: Request[Reply]) -> Reply:
        self._talk(self._connection.send, request)
        reply: Reply | InputError = self._talk(self._connection.recv)
        if isinstance(reply, InputError):
            raise reply
        return reply

    def _talk(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except (EOFError, ConnectionError):
            time.sleep(1)  # a signal sent to both processes should count as an interruption
            raise ChildProcessError(
                f"Ray stopped unexpectedly; {self._log} may say why. "
                "Nothing is lost: the same command goes on from here."
            ) from None


def ray_environment(scratch: Path, threads: int) -> dict[str, str]:
    # Ray's head asks three cloud metadata services who it is, unless its home holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    # It talks only to itself, which a proxy could not reach.
    unwanted = ("ray_address", "http_proxy", "https_proxy", "all_proxy", "grpc_proxy")
    inherited = {name: v for name, v in _inherited().items() if name.lower() not in unwanted}
    return inherited | {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(scratch),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: listen on loopback only
        **thread_limits(threads),
    }


def _inherited() -> dict[str, str]:
    own = {"PYTHONUNBUFFERED": "1", "RAY_USAGE_STATS_ENABLED": "0"}
    return with_absolute_paths(os.environ) | own


def main() -> None:
    """The child, which runs Tune until the driver ends it."""
    scratch = Path.cwd()
    gc.set_threshold(50_000)  # or else a tenth of Ray's import goes on collecting
    connection, driver, address = sys.argv[1:]
    when_orphaned(int(driver), lambda: _clean_up(scratch))
    try:
        _serve(Connection(int(connection)), scratch, address)
    except (EOFError, ConnectionError):
        _clean_up(scratch)


def _serve(driver: Connection, scratch: Path, address: str) -> None:
    # After the watch has begun, since importing Ray takes a while.
    from sweep.backend import nodes

    try:
        nodes.join(address) if address else nodes.start()
        while isinstance(request := driver.recv(), Request):
            match request:
                case _Live():
                    driver.send(nodes.live())
                case _Launchable():
                    driver.send(nodes.launchable())
                case _Check(ids, access):
                    nodes.check(ids, access)
                    driver.send(None)
                case _TryGpus(ids):
                    driver.send(nodes.gpu_obstacle(ids))
                case _SizeCards(ids):
                    driver.send(nodes.card_gigabytes(ids))
    except InputError as refusal:
        driver.send(refusal)
        threading.Event().wait()  # for the driver to end this process
    else:
        from sweep.backend.tune import run_experiment

        run_experiment(driver, scratch, request)


def _clean_up(scratch: Path) -> None:
    end_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
