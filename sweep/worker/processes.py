"""Ending the processes that the product started, and hearing a request to end its own."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil


def end_session(leader: int) -> None:
    """Kill what a child started with `start_new_session` has spawned, and the child.

    Going by session also finds orphans, such as the agents that outlive Ray's raylet. The caller
    itself is spared.
    """
    for _ in range(5):  # a process may fork between the listing and the kill
        members = [process for process in psutil.process_iter() if _lives_in(process, leader)]
        doomed = {child for member in members for child in _descendants(member)} | set(members)
        doomed.discard(psutil.Process())
        if not doomed:
            return
        _signal(doomed, signal.SIGKILL)


def signal_descendants(number: int) -> None:
    _signal(_descendants(psutil.Process()), number)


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
