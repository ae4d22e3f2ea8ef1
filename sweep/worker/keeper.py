"""Run as a script: start a program, and see that nothing which it spawns outlives it.

The program's orphans become this process's children, even those that leave its session. Standard
input is a lifeline, which closes when the trial's process is done with the program or has died.
It starts once for each trial, so it imports little.
"""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127


def keep(variable: str, command: list[str]) -> int:
    """The program's exit code as a shell gives it: 128 more than a signal's number.

    `variable` is a NAME=VALUE that the program is to have, and that this process must not.
    """
    name, _, value = variable.partition("=")
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        program = os.posix_spawnp(
            command[0],
            command,
            os.environ | ({name: value} if value else {}),
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,  # so that a script's `kill 0` spares this process
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
        )
    except OSError as error:
        print(f"{command[0]} cannot be started: {error.strerror}.", file=sys.stderr)
        return _CANNOT_START
    threading.Thread(target=_end_with_lifeline, args=[program], daemon=True).start()
    while (ended := os.wait())[0] != program:
        pass
    _end_group(program)
    _end_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _end_with_lifeline(program: int) -> None:
    os.read(0, 1)
    _end_group(program)
    with suppress(OSError):
        os.kill(program, signal.SIGKILL)  # in case it left its group


def _end_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)


def _end_orphans() -> None:
    """Each that dies hands its own children to this process, until there are none."""
    with suppress(ChildProcessError, PermissionError):
        os.waitpid(-1, os.WNOHANG)
        import psutil

        while True:
            for child in psutil.Process().children():
                os.kill(child.pid, signal.SIGKILL)
            os.wait()


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], sys.argv[2:]))
