"""Ending the processes that the product started, and hearing a request to end its own."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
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
        _kill(doomed)


def end_marked(variable: str, mark: str) -> None:
    """Kill the processes that inherited this value, which only the caller's worker has set."""
    for _ in range(5):
        listed = psutil.process_iter(["environ"], ad_value=None)
        marked = [p for p in listed if (p.info["environ"] or {}).get(variable) == mark]
        if not marked:
            return
        _kill(marked)


def end_children() -> None:
    _kill(_descendants(psutil.Process()))


@contextmanager
def interruptible() -> Iterator[None]:
    """Make SIGTERM, and a closed terminal, act as Ctrl-C does."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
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


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
