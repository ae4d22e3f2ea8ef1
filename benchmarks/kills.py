"""Kill the driver with SIGKILL at seeded random moments, and compare with an undisturbed sweep.

A moment is a share of the undisturbed sweep's time, so it may fall in Ray's start, a trial, the
copy to MLflow or the report. A store is killed until a run outlasts its moment, and then checked.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil

from sweep.worker.processes import is_alive

STUDY = """
import random, time

def train(params, trial):
    with open("starts", "a") as starts:
        starts.write(f"{trial.dir.parent.name}\\n")
    state = trial.restore() or {"step": 0, "x": params["x"]}
    for step in range(state["step"], 20):
        x = 0.9 * state["x"] + random.Random(trial.seed + step).random()
        trial.log(step, {"x": x})
        open(f"step-{step}", "w").write(str(x))
        state = {"step": step + 1, "x": x}
        if step % 3 == 2:
            trial.save(state)
        time.sleep(0.05)
    return {"x_end": float(open("step-19").read()) + float(open("step-0").read())}
"""
SWEEP = {"study": "study.py:train", "shared": ["starts"], "random": {"x": {"low": 0, "high": 1}}}
_GRACE_SECONDS = 60


class Store:
    def __init__(self, folder: Path, trials: int, options: Sequence[str]) -> None:
        self._folder, self._options = folder, options
        self._environment = dict(os.environ, SWEEP_HOME=str(folder), MLFLOW_TRACKING_URI="")
        self._starts_when_finished: dict[str, int] = {}
        folder.mkdir()
        (folder / "study.py").write_text(STUDY)
        (folder / "starts").touch()
        (folder / "walk.yaml").write_text(json.dumps(SWEEP | {"samples": trials}))

    def run(self, kill_after: float | None = None) -> bool:
        """Whether the run came to its end before the kill."""
        with (self._folder / "output").open("w") as output:
            command = [sys.executable, "-P", "-m", "sweep", "run", "walk.yaml", *self._options]
            driver = subprocess.Popen(
                command, cwd=self._folder, env=self._environment, stdout=output, stderr=output
            )
        try:
            if driver.wait(kill_after):
                raise RuntimeError((self._folder / "output").read_text()[-3000:])
        except subprocess.TimeoutExpired:
            started = psutil.Process(driver.pid).children(recursive=True)
            driver.kill()
            driver.wait()
            _expect_gone(started)
            self._starts_when_finished = self._finished() | self._starts_when_finished
            return False
        return True

    def repeats(self) -> list[str]:
        """The trials that started again after the journal had them as finished."""
        now = self._finished()
        return [key for key, starts in self._starts_when_finished.items() if now[key] != starts]

    def tracked(self) -> dict[str, list[Any]]:
        """Every run in MLflow with its status, and every value of every metric."""
        runs = "runs JOIN tags USING (run_uuid) {} WHERE tags.key = 'sweep.trial' ORDER BY 1, 2, 3"
        queries = {
            "runs": "SELECT value, status, lifecycle_stage FROM " + runs.format(""),
            "metrics": "SELECT tags.value, metrics.key, step, metrics.value FROM "
            + runs.format("JOIN metrics USING (run_uuid)"),
        }
        with closing(sqlite3.connect(self._folder / "mlflow.db")) as database:
            return {name: database.execute(query).fetchall() for name, query in queries.items()}

    def _finished(self) -> dict[str, int]:
        starts = Counter((self._folder / "starts").read_text().split())
        journal = self._folder / "sweeps/walk/journal.jsonl"
        whole_lines = journal.read_text().split("\n")[1:-1] if journal.exists() else []
        events = map(json.loads, whole_lines)
        return {e["trial"]: starts[e["trial"]] for e in events if e["event"] == "finished"}


def _expect_gone(processes: list[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while left := [process for process in processes if is_alive(process.pid)]:
        if time.monotonic() > deadline:
            raise RuntimeError(f"these outlived the driver: {left}")
        time.sleep(0.1)


def survey(
    folder: Path, kills: int, trials: int, seed: int, options: Sequence[str] = ()
) -> dict[str, int]:
    undisturbed, moments = Store(folder / "undisturbed", trials, options), random.Random(seed)
    start = time.perf_counter()
    undisturbed.run()
    seconds, expected = time.perf_counter() - start, undisturbed.tracked()
    tally = Counter(kills=0, stores=0, differing=0, repeated=0, points=len(expected["metrics"]))
    while tally["kills"] < kills:
        tally["stores"] += 1
        store = Store(folder / str(tally["stores"]), trials, options)
        while not store.run(moments.uniform(0, seconds) if tally["kills"] < kills else None):
            tally["kills"] += 1
        tally["differing"] += store.tracked() != expected
        tally["repeated"] += len(store.repeats())
    return dict(tally)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--trials", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = survey(Path(folder), options.kills, options.trials, options.seed)
    print(f"{found['kills']} kills in {found['stores']} stores of {options.trials} trials")
    print(f"stores whose runs or {found['points']} values differ   {found['differing']}")
    print(f"finished trials that ran again   {found['repeated']}")
    sys.exit(bool(found["differing"] or found["repeated"]))


if __name__ == "__main__":
    main()
