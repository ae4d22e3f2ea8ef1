"""Using a second core, by forking where that is safe. The results are the same without."""

import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import BinaryIO, Generic, TypeVar

T = TypeVar("T")
_MOST_PROCESSES = 4


def _processes() -> int:
    """One in a process with threads, such as a notebook's: a fork would inherit their locks."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


class Work(Generic[T]):
    """A function without side effects, whose result may be computed ahead by a forked process."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._answer: BinaryIO | None = None

    def result(self) -> T:
        """Computed here if the fork gave none, so that an error is raised as usual."""
        if self._answer:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                found: T = pickle.load(self._answer)
                return found
        return self._function()

    @contextlib.contextmanager
    def ahead(self) -> Iterator[None]:
        """The fork ends with this block."""
        if self._answer or _processes() == 1:
            yield
            return
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as answer:
            with os.fdopen(writing, "wb") as sending:
                child = self._fork(answer, sending)
            try:
                self._answer = answer
                yield
            finally:
                self._answer = None
                if child:
                    with contextlib.suppress(OSError):
                        os.kill(child, signal.SIGKILL)
                        os.waitpid(child, 0)

    def _fork(self, answer: BinaryIO, sending: BinaryIO) -> int | None:
        try:
            # Python counts the idle threads of Arrow and BLAS too, which prepare for a fork.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                if child := os.fork():
                    return child
        except OSError:
            return None
        try:
            gc.disable()  # The caller's garbage is not ours to finalise.
            answer.close()
            with sending:
                pickle.dump(self._function(), sending)
        finally:
            os._exit(0)


def side_by_side(functions: Sequence[Callable[[], T]]) -> list[T]:
    """Their results, in order. They are dealt out in turn, since neighbours cost about the same."""
    count = max(min(_processes(), len(functions) // 2), 1)
    shares = [Work(partial(_each, functions[first::count])) for first in range(count)]
    with contextlib.ExitStack() as forks:
        for share in shares[1:]:
            forks.enter_context(share.ahead())
        results = [share.result() for share in shares]
    return [results[at % count][at // count] for at in range(len(functions))]


def _each(functions: Sequence[Callable[[], T]]) -> list[T]:
    return [function() for function in functions]
