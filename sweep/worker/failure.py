"""Wording a failure of the user's code."""

import errno
import re
import shutil
import signal
import traceback
from contextlib import suppress
from pathlib import Path

from sweep.startup.sweep_capture import head, tail
from sweep.store.storage import StorageError
from sweep.worker.reports import Fault, Obstacle

LOW_MEMORY = "running low on memory"
"""What Ray's memory monitor says of a worker that it has killed."""
NEIGHBOUR = "neighbour"
"""The cause of a failure that another trial on the card may have brought about."""

_OWN_FRAMES = (
    *(str(Path(__file__).with_name(f"{n}.py")) for n in ("trial", "template")),
    "<string>",
)
_OWN_FOLDER = f"{Path(__file__).parents[1]}/"
_FULL_BYTES = 1 << 20


class TrialFailure(Exception):
    """A failure that explains itself, where a traceback of the product would not."""

    def __init__(self, error: str, details: str, cause: str) -> None:
        super().__init__(error)
        self.fault = failed(error, details, cause)


def failed(error: str, details: str, cause: str, output: str = "") -> Fault:
    if output:
        details = f"{details.rstrip()}\n\nThe trial's last output:\n{output}".lstrip()
    return Fault(error, details, cause)


def blocked(node: str, problem: str, is_unfit: bool = False) -> Obstacle:
    return Obstacle(f"the node {node} {problem}", is_unfit)


def raised(error: BaseException, folder: Path, node: str) -> Fault | Obstacle:
    if problem := obstacle(error, folder):
        return blocked(node, problem)
    if isinstance(error, TrialFailure):
        return error.fault
    report = traceback.TracebackException.from_exception(error)
    own = [frame for frame in report.stack if frame.filename not in _OWN_FRAMES]
    report.stack[:] = own or report.stack
    place = report.stack[-1]
    return failed(
        f"{type(error).__name__}: {head(str(error), 1000)}".removesuffix(": "),
        tail("".join(report.format()), 20_000),
        f"{type(error).__name__} at {place.filename}:{place.lineno}",
    )


def obstacle(error: BaseException | None, folder: Path) -> str | None:
    """What would fail any other trial just as well, as the rest of a sentence about the node."""
    if isinstance(error, StorageError):
        return f"cannot use the storage: {error}. Mend that."
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    with suppress(OSError):  # torch and programs report a full disk in words of their own
        is_full = is_full or shutil.disk_usage(folder).free < _FULL_BYTES
    where = getattr(error, "filename2", None) or getattr(error, "filename", None) or folder
    return f"has a full disk at {where}. Free some space." if is_full else None


def timed_out(timeout: float, details: str, output: str) -> Fault:
    error = f"Timed out after {timeout:g} s. Raise `timeout`, and run the sweep again."
    return failed(error, details, "timeout", output)


def died(code: int, output: str, folder: Path, node: str) -> Fault | Obstacle:
    if problem := obstacle(None, folder):
        return blocked(node, problem)
    how = f"it was killed by {signal_name(-code)}" if code < 0 else f"it exited with code {code}"
    error = f"The trial's process died: {how}."
    return failed(error, "It died before the study had returned.", how, output)


def worker_died(details: str, output: str) -> Fault:
    error = "The trial's worker died."
    if LOW_MEMORY in details:
        error = "The trial's process died: its node ran out of memory."
        details = details.partition("\n")[0]  # the rest shows other processes' command lines
    return failed(error, details, error, output)


def signal_name(number: int) -> str:
    if number == signal.SIGKILL:
        return "SIGKILL, as if it ran out of memory"
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def last_stack(dump: Path) -> str:
    """From the stacks of all threads, which faulthandler wrote on SIGTERM."""
    with suppress(OSError):
        threads = re.split(r"(?m)^(?:Current t|T)hread .*$", dump.read_text(errors="replace"))
        main = next((thread for thread in threads if _OWN_FRAMES[0] in thread), "")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', main)
        stack = [(file, int(n), name, None) for file, n, name in frames if file not in _OWN_FRAMES]
        if stack:
            return "It had reached:\n" + "".join(traceback.format_list(stack[::-1]))
    return ""


def in_one_line(error: BaseException) -> str:
    """The error with the line that raised it, in place of a traceback."""
    if isinstance(error, SystemExit):
        return 'it exits. Put the script\'s own work under `if __name__ == "__main__":`.'
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "importlib" not in frame.filename and not frame.filename.startswith(_OWN_FOLDER)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    missing = isinstance(error, ModuleNotFoundError)
    fix = " Check the name, or install it in this environment." if missing else ""
    return f"{type(error).__name__}: {error}{place}.{fix}"
