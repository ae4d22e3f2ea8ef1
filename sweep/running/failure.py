"""The event that ends a failed attempt. `cause` tells whether two attempts failed alike."""

import sys
import threading
import traceback
from pathlib import Path

from sweep.running.job import Job
from sweep.store.journal import Event

_NOT_THE_STUDY = (str(Path(__file__).with_name("attempt.py")), threading.__file__)


def raised(error: BaseException) -> Event:
    report = traceback.TracebackException.from_exception(error)
    place = report.stack[-1]
    report.stack[:] = _study_frames(report.stack) or report.stack
    return _failed(
        f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": "),
        "".join(report.format())[-20_000:],
        f"{type(error).__name__} at {place.filename}:{place.lineno}",
    )


def timed_out(job: Job, details: str) -> Event:
    error = f"Timed out after {job.timeout:g} s. Raise `timeout`, and run the sweep again."
    return _failed(error, details, "timeout")


def died(details: str) -> Event:
    error = "The trial's process died: it crashed, exited, or ran out of memory."
    return _failed(error, details, "died")


def whereabouts(thread: threading.Thread) -> str:
    frame = sys._current_frames().get(thread.ident or 0)
    stack = _study_frames(traceback.extract_stack(frame)) if frame else []
    return "It had reached:\n" + "".join(traceback.format_list(stack))


def _failed(error: str, details: str, cause: str) -> Event:
    return {"event": "failed", "error": error, "traceback": details, "cause": cause}


def _study_frames(stack: traceback.StackSummary) -> list[traceback.FrameSummary]:
    return [frame for frame in stack if frame.filename not in _NOT_THE_STUDY]
