"""Ends whatever a worker's trials have started, once the worker has died in any way.

Such a process is known by a mark in its environment, which it keeps when it detaches.
"""

import os
import subprocess
import sys
import uuid

from sweep.worker.processes import end_marked

MARK = "SWEEP_WORKER"


def start_reaper() -> None:
    mark = uuid.uuid4().hex
    theirs, ours = os.pipe()
    subprocess.run([sys.executable, "-P", "-m", __name__, mark], stdin=theirs, check=True)
    os.close(theirs)
    held = [ours]

    def let_go() -> None:
        """A forked child that kept the pipe open would hide the worker's death."""
        while held:
            os.close(held.pop())

    os.register_at_fork(after_in_child=let_go)
    os.environ[MARK] = mark


if __name__ == "__main__" and os.fork() == 0:  # no longer a child, which Ray would kill first
    os.setsid()
    sys.stdin.read()
    end_marked(MARK, sys.argv[1])
