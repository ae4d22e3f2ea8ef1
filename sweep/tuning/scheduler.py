"""The child process that starts Ray and runs Tune until the driver ends it."""

import os
import shutil
import sys
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path

from sweep.processes import end_session


def main() -> None:
    scratch = Path.cwd()
    connection, driver = map(int, sys.argv[1:])
    threading.Thread(target=_outlive_no_driver, args=[driver, scratch], daemon=True).start()
    try:
        # After the watch has begun, since importing Ray takes a while.
        from sweep.tuning.experiment import run_experiment

        run_experiment(Connection(connection), scratch)
    except (EOFError, ConnectionError):
        _clean_up(scratch)


def _outlive_no_driver(driver: int, scratch: Path) -> None:
    while os.getppid() == driver:
        time.sleep(0.1)
    _clean_up(scratch)


def _clean_up(scratch: Path) -> None:
    end_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
