"""Running and ending the product's processes, locks between them, and hearing a request to end."""

import fcntl
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil


def run(
    line: list[str], variables: Mapping[str, str], seconds: float, given: str = ""
) -> tuple[int, str, str]:
    """Its exit code, output and errors, also if it cannot start or does not end."""
    try:
        done = subprocess.run(
            line, env=variables, input=given, capture_output=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return 1, "", f"it gave no answer in {seconds} s"
    except OSError as error:
        return 1, "", str(error)
    return done.returncode, done.stdout, done.stderr


def locked(path: Path, how: int = fcntl.LOCK_EX) -> BinaryIO:
    """The lock lasts until the file is closed, or this process ends."""
    file = path.open("ab")
    try:
        fcntl.flock(file, how)
    except OSError:
        file.close()
        raise
    return file


def end_session(leader: int) -> None:
    """Kill what a child started with `start_new_session` has spawned, and the child.

    Going by session also finds orphans, such as the agents that outlive Ray's raylet. The caller
    itself is spared.
    """
    for _ in range(5):  # a process may fork between the listing and the kill
        if not (doomed := session(leader)):
            return
        _signal(doomed, signal.SIGKILL)


def session(leader: int) -> set[psutil.Process]:
    """Its members and their descendants, without the caller."""
    members = {process for process in psutil.process_iter() if _lives_in(process, leader)}
    return members.union(*map(_descendants, members)) - {psutil.Process()}


def signal_descendants(number: int) -> None:
    _signal(_descendants(psutil.Process()), number)


def when_orphaned(parent: int, action: Callable[[], None]) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        action()

    threading.Thread(target=watch, daemon=True).start()


def _interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def interruptible(action: Callable[[], None] = _interrupt) -> Iterator[None]:
    """Call `action` on Ctrl-C, on SIGTERM and when the terminal closes."""

    def hear(number: int, _: object) -> None:
        if number == signal.SIGHUP:  # both the shell and the system send it
            signal.signal(number, signal.SIG_IGN)
        action()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, hear) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler or signal.SIG_DFL)


def is_alive(pid: int) -> bool:
    """Unlike a zombie, which only waits for its parent."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _lives_in(process: psutil.Process, session: int) -> bool:
    try:
        return os.getsid(process.pid) == session and is_alive(process.pid)
    except OSError:
        return False


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
