"""The event that ends a failed attempt. `cause` tells whether two attempts failed alike."""

import errno
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from sweep.store.journal import Event
from sweep.store.state import Record
from sweep.store.storage import StorageError

_NOT_THE_STUDY = (str(Path(__file__).with_name("attempt.py")), threading.__file__)
_MAX_DISPLACEMENTS = 10
_FULL_BYTES = 1 << 20


def raised(error: BaseException) -> Event:
    if isinstance(error, TrialFailure):
        return _failed(str(error), error.details, error.cause)
    report = traceback.TracebackException.from_exception(error)
    place = report.stack[-1]
    report.stack[:] = _study_frames(report.stack) or report.stack
    return _failed(
        f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": "),
        "".join(report.format())[-20_000:],
        f"{type(error).__name__} at {place.filename}:{place.lineno}",
    )


def obstacle(error: BaseException, folder: Path) -> str | None:
    """What would fail any other trial just as well, as the rest of a sentence about the node."""
    if isinstance(error, StorageError):
        return f"cannot use the storage: {error}. Mend that."
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    with suppress(OSError):  # torch and programs report a full disk in words of their own
        is_full = is_full or shutil.disk_usage(folder).free < _FULL_BYTES
    where = getattr(error, "filename", None) or folder
    return f"has a full disk at {where}. Free some space." if is_full else None


def blocked(node: str, problem: str) -> Event:
    return {"event": "blocked", "error": f"the node {node} {problem}"}


def timed_out(timeout: float, details: str, output: str) -> Event:
    error = f"Timed out after {timeout:g} s. Raise `timeout`, and run the sweep again."
    return _failed(error, _with_output(details, output), "timeout")


def died(details: str, output: str) -> Event:
    error = "The trial's process died: it crashed, exited, or ran out of memory."
    if "running low on memory" in details:  # Ray's memory monitor
        error = "The trial's process died: its node ran out of memory."
        details = details.partition("\n")[0]  # the rest shows other processes' command lines
    return _failed(error, _with_output(details, output), "died")


def displaced(record: Record, details: str) -> Event:
    """Losing a node costs no retry, unless the trial seems to be what brings nodes down."""
    if record.displacements + 1 < _MAX_DISPLACEMENTS:
        return {"event": "displaced"}
    error = f"The trial's node died {_MAX_DISPLACEMENTS} times, and the trial got no further."
    return _failed(error, details, "displaced")


def whereabouts(thread: threading.Thread) -> str:
    frame = sys._current_frames().get(thread.ident or 0)
    stack = _study_frames(traceback.extract_stack(frame)) if frame else []
    return "It had reached:\n" + "".join(traceback.format_list(stack))


def _with_output(details: str, output: str) -> str:
    return (
        f"{details.rstrip()}\n\nThe trial's last output:\n{output}".lstrip() if output else details
    )


def _failed(error: str, details: str, cause: str) -> Event:
    return {"event": "failed", "error": error, "traceback": details, "cause": cause}


def _study_frames(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if frame.filename not in _NOT_THE_STUDY]


class TrialFailure(Exception):
    def __init__(self, error: str, details: str, cause: str) -> None:
        """`error` is one line. Trials that failed alike share a `cause`."""
        super().__init__(error)
        self.details = details
        self.cause = cause
