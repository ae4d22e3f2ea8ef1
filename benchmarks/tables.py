"""The time to read a large table of runs, and to export a large sweep.

    python -m benchmarks.tables

Reading is timed against pandas on the same file. The export is the whole command, imports included.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import read_table
from sweep.events import Finished, Points, Started
from sweep.store.folder import SweepFolder
from sweep.store.journal import JournalWriter
from sweep.store.plan import Plan, PlannedTrial, save_plan

RUNS, RESULTS = 10_000, 40
TRIALS, POINTS, EXPORT_TARGET = 2000, 100, 10


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def time_reading(folder: Path) -> None:
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.normal(size=(RUNS, RESULTS))).add_prefix("result ")
    runs.insert(0, "arch", rng.choice(["FA", "OC"], RUNS))
    formats: dict[str, tuple[Callable[[Path], object], Callable[[Path], object]]] = {
        "plain.csv": (runs.to_csv, pd.read_csv),
        "decimal-comma.csv": (
            partial(runs.to_csv, sep=";", decimal=","),
            partial(pd.read_csv, sep=";", decimal=","),
        ),
        "runs.parquet": (runs.to_parquet, pd.read_parquet),
        "runs.xlsx": (runs.to_excel, pd.read_excel),
    }
    print(f"{RUNS:,} runs with {RESULTS} results, in CPU-seconds:")
    for name, (write, stock) in formats.items():
        write(folder / name)
        theirs, ours = (cpu_seconds(partial(read, folder / name)) for read in (stock, read_table))
        print(f"  {name:18} {ours:5.2f}  ({ours / theirs:.1f}× pandas)", flush=True)


def invent_sweep() -> None:
    """Each point is an event of its own, as in a study that saves at every step."""
    trials = [PlannedTrial(f"{at:016x}", at, at, {"lr": 1 / (at + 1)}, "") for at in range(TRIALS)]
    folder = SweepFolder.named("large")
    folder.path.mkdir(parents=True)
    save_plan(
        Plan("large", "{study: s, random: {lr: [1]}}", ".", "", "", "", False, {}, [], trials),
        folder,
    )
    journal = JournalWriter(folder.journal, 0)
    for trial in trials:
        made: dict[str, Any] = {"trial": trial.key, "code": "", "defaults": {}}
        started = Started(**made, node="", resumes=False, data=None, versions="")
        rows = [(step, started.time, {"loss": 1 / (step + 3)}) for step in range(POINTS)]
        finished = Finished(**made, results={"loss": 0.5}, has_checkpoint=False, measured_by=[])
        journal.append(
            [started, *(Points(trial=trial.key, points=[row]) for row in rows), finished]
        )
    journal.close()


def time_export(folder: Path) -> None:
    os.environ["SWEEP_HOME"] = str(folder)
    invent_sweep()
    start = time.perf_counter()
    command = [sys.executable, "-m", "sweep", "export", "large", "--out", str(folder / "large.csv")]
    subprocess.run(command, check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"sweep export of {TRIALS:,} trials with {POINTS} points each: "
        f"{time.perf_counter() - start:.1f} s, {used.ru_utime + used.ru_stime:.1f} CPU-seconds "
        f"(target: under {EXPORT_TARGET} s)"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        time_reading(Path(name))
        time_export(Path(name))


if __name__ == "__main__":
    main()
