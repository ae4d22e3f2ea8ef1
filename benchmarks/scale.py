"""Whether a sweep of 2,000 short trials costs as little per trial as one of 200."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

POINTS = 100
STUDY = f"""
def train(params, trial):
    for step in range({POINTS}):
        trial.log(step, {{"loss": params["x"] / (1 + step)}})
    return {{"score": params["x"]}}
"""


@dataclass(frozen=True)
class Cost:
    whole: float
    """Seconds per trial, from the start of the process to its exit."""
    steady: float
    """The same from the first trial's start, which leaves out starting Python and Ray."""
    driver_mb: float
    backend_mb: float
    status: float
    export: float


def cost(folder: Path, trials: int) -> Cost:
    file = {"study": "study.py:train", "samples": trials, "random": {"x": {"low": 0, "high": 1}}}
    (folder / "study.py").write_text(STUDY)
    (folder / "many.yaml").write_text(json.dumps(file))
    start, (driver, backend) = time.time(), run_sweep(folder, "run", "many.yaml")
    end = time.time()
    with (folder / "sweeps/many/journal.jsonl").open() as journal:
        first = next(e["time"] for e in map(json.loads, journal) if e.get("event") == "started")
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        (logged,) = database.execute("SELECT count(*) FROM metrics").fetchone()
    if logged != trials * (POINTS + 1):
        raise RuntimeError(f"MLflow has {logged} of {trials * (POINTS + 1)} values")
    status, export = (
        _seconds(folder, "status"),
        _seconds(folder, "export", "many", "--out", "a.csv"),
    )
    return Cost((end - start) / trials, (end - first) / trials, driver, backend, status, export)


def _seconds(folder: Path, *arguments: str) -> float:
    start = time.perf_counter()
    run_sweep(folder, *arguments)
    return time.perf_counter() - start


def run_sweep(folder: Path, *arguments: str, until: str | None = None) -> tuple[float, float]:
    """The peak megabytes of the command's process, and of its child that holds Tune.

    It is killed once it has printed `until`.
    """
    environment = dict(os.environ, SWEEP_HOME=str(folder), MLFLOW_TRACKING_URI="")
    own = child = 0
    with (folder / "output").open("w") as output:
        command = [sys.executable, "-P", "-m", "sweep", *arguments]
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    while process.poll() is None:
        if until and until in (folder / "output").read_text():
            process.kill()
            process.wait()
            return own / 1e6, child / 1e6
        with suppress(psutil.Error):
            own = max(own, process.memory_info().rss)
            child = max([child, *(each.memory_info().rss for each in process.children())])
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        raise RuntimeError((folder / "output").read_text()[-3000:])
    return own / 1e6, child / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    sizes = (large := parser.parse_args().trials) // 10, large
    costs = []
    print("trials  ms each  without start-up  driver MB    backend MB  status s  export s")
    for trials in sizes:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(c := cost(Path(folder), trials))
        print(
            f"{trials:6} {c.whole * 1000:8.0f} {c.steady * 1000:17.0f} {c.driver_mb:10.0f} "
            f"{c.backend_mb:13.0f} {c.status:9.1f} {c.export:9.1f}"
        )
    few, many = costs
    print(f" ratio {many.whole / few.whole:8.2f} {many.steady / few.steady:17.2f}")
    print("targets: a ratio of at most 1.25, the driver under 1,500 MB, status 2 s, export 10 s")


if __name__ == "__main__":
    main()
