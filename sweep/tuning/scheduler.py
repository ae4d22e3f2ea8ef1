"""The child process that starts Ray and runs Tune until the driver ends it."""

import os
import shutil
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from sweep.processes import end_session


def main() -> None:
    scratch = Path.cwd()
    threading.Thread(target=_outlive_no_driver, args=[scratch], daemon=True).start()
    try:
        # After the watch has begun, since importing Ray takes a while.
        from sweep.tuning.experiment import run_experiment

        run_experiment(Connection(int(sys.argv[1])), scratch)
    except (EOFError, ConnectionError):
        _clean_up(scratch)


def _outlive_no_driver(scratch: Path) -> None:
    os.read(0, 1)  # nothing is ever written, so this returns when the driver's end closes
    _clean_up(scratch)


def _clean_up(scratch: Path) -> None:
    end_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
