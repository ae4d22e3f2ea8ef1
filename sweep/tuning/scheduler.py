"""The child process that starts or joins Ray, and runs Tune until the driver ends it."""

import os
import shutil
import sys
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path

from sweep.processes import end_session
from sweep.study import InputError


def main() -> None:
    scratch = Path.cwd()
    connection, driver, address = sys.argv[1:]
    threading.Thread(target=_outlive_no_driver, args=[int(driver), scratch], daemon=True).start()
    try:
        _serve(Connection(int(connection)), scratch, address)
    except (EOFError, ConnectionError):
        _clean_up(scratch)


def _serve(driver: Connection, scratch: Path, address: str) -> None:
    # After the watch has begun, since importing Ray takes a while.
    from sweep.tuning import nodes
    from sweep.tuning.experiment import run_experiment

    try:
        nodes.join(address) if address else nodes.start(scratch)
        while isinstance(request := driver.recv(), tuple):
            driver.send(getattr(nodes, request[0])(*request[1:]))
    except InputError as refusal:
        driver.send(refusal)
        threading.Event().wait()  # for the driver to end this process
    else:
        run_experiment(driver, scratch, request)


def _outlive_no_driver(driver: int, scratch: Path) -> None:
    while os.getppid() == driver:
        time.sleep(0.1)
    _clean_up(scratch)


def _clean_up(scratch: Path) -> None:
    end_session(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
