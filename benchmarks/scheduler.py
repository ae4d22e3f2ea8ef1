"""How many batches a second the driver takes in, against 1,000 workers that each send two.

The workers are simulated by another process, which asks as Tune does: one request at a time,
through a pipe. Everything on the driver's side is real, the disk included. Tune itself is left out.
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
import time
from contextlib import redirect_stderr
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sweep.backend.protocol import Receive, Reserve, Take
from sweep.backend.ray_backend import RayBackend
from sweep.backend.resources import Node
from sweep.capture.collector import Logged
from sweep.config.source import Source
from sweep.driver import execution
from sweep.driver.run import run_sweep
from sweep.masking import Mask
from sweep.tracking.process import SyncProcess
from sweep.worker.reports import Began, Ended, Flush

SECONDS = 10
POINTS = 5
"""In each batch, of two curves."""
_SPAWN = multiprocessing.get_context("spawn")


def _workers(driver: Connection, workers: int, saves: bool, rate: Any) -> None:
    def ask(request: object) -> Any:
        driver.send(request)
        return driver.recv()

    tickets = [str(number) for number in range(workers)]
    for ticket in tickets:
        ask(Reserve(ticket))
        ask(Take(ticket))
        ask(Receive(ticket, [Began("")]))
    began = time.perf_counter()
    for round_ in itertools.count(1):
        steps = range(round_ * POINTS, (round_ + 1) * POINTS)
        points = [(step, time.time(), {"loss": 1 / step, "accuracy": 0.5}) for step in steps]
        for ticket in tickets:
            ask(Receive(ticket, [Logged(points)]))
        for ticket in tickets if saves else ():
            ask(Receive(ticket, [Flush()]))
        if (seconds := time.perf_counter() - began) > SECONDS:
            rate.value = round_ * workers / seconds
            break
    for ticket in tickets:
        ask(Receive(ticket, [Ended("pruned")]))


def _drive(folder: str, workers: int, saves: bool, tracks: bool, rate: Any) -> None:
    class Simulated(RayBackend):
        def __enter__(self) -> Any:
            self._connection, theirs = _SPAWN.Pipe()
            self._child = _SPAWN.Process(target=_workers, args=[theirs, workers, saves, rate])
            return self

        def __exit__(self, *_: object) -> None:
            self._child.join()

        def nodes(self) -> list[Node]:
            return [Node(workers, 0)]

        def start(self, share: object) -> None:
            self._child.start()

    class Unfinished(SyncProcess):
        """The benchmark does not wait for it."""

        def follow(self, mask: Mask) -> None:
            if tracks:
                super().follow(mask)

        def __exit__(self, *_: object) -> None:
            pass

    os.chdir(folder)
    os.environ.update(SWEEP_HOME="store", MLFLOW_TRACKING_URI="")
    Path("study.py").write_text("def train(params, trial): ...")
    Path("s.yaml").write_text(f"study: study.py:train\nsamples: {workers}")
    with (
        patch.object(execution, "RayBackend", Simulated),
        patch("sweep.driver.run.SyncProcess", Unfinished),
        Path("output").open("w") as output,
        redirect_stderr(output),
    ):
        run_sweep(Source.find("s.yaml"), None)
        os._exit(0)  # before the copy can go on


def batches_a_second(workers: int, saves: bool, tracks: bool) -> float:
    rate = _SPAWN.Value("d")
    with tempfile.TemporaryDirectory() as folder:
        driver = _SPAWN.Process(target=_drive, args=[folder, workers, saves, tracks, rate])
        driver.start()
        driver.join()
    return float(rate.value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1000)
    workers = parser.parse_args().workers
    print(f"{workers:,} workers send {2 * workers:,} batches a second. The driver takes:")
    for title, saves, tracks in (
        ("scheduler and journal", False, False),
        ("with a checkpoint after every batch", True, False),
        ("beside the copy to MLflow", False, True),
    ):
        rate = batches_a_second(workers, saves, tracks)
        print(f"{title:36} {rate:7,.0f}  {rate / workers / 2:5.1f}×", flush=True)


if __name__ == "__main__":
    main()
