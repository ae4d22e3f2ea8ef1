"""How long each command and Python call keeps a user waiting, on a small sweep and a large one.

Each is a fresh process, in this order. A trial logs 20 points, and returns three results.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = """
import math, random
def train(params, trial):
    loss = abs(math.log10(params["lr"]) + 3) + random.gauss(1, 1 + (params["arm"] == "a"))
    for step in range(20):
        trial.log(step, {"loss": loss + 1 / (1 + step)})
    return {"loss": loss, "test": loss + random.random(), "size": params["width"] ** 2}
"""
FILE = {
    "study": "study.py:train",
    "grid": {"arm": ["a", "b"]},
    "random": {"lr": {"low": 1e-5, "high": 0.1, "log": True}, "width": [32, 64, 128]},
    "objective": {"metric": "loss", "goal": "minimize"},
    "analysis": {"compare": "arm", "outcomes": ["loss", "test"]},
}
CALLS = [
    *("--help", "plan s.yaml", "debug s.yaml", "run s.yaml --local", "run s.yaml", "status s"),
    *("trials s", "inspect s KEY", "best s", "export s --out s.csv", "analyze s", "power s"),
    *("sweep.run('s.yaml')", "sweep.runs('s')", "sweep.best('s')", "sweep.analyze('s')"),
    *("sweep.curves('s')", "sweep.trial('s', 'KEY')", "delete s --yes"),
]


def run(call: str, folder: Path) -> tuple[float, bytes]:
    words = ["-c", f"import sweep; {call}"] if "(" in call else ["-m", "sweep", *call.split()]
    environment = dict(os.environ, SWEEP_HOME="store", MLFLOW_TRACKING_URI="")
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", *words], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start, done.stdout


def seconds(trials: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("study.py").write_text(STUDY)
        (folder / "s.yaml").write_text(json.dumps(FILE | {"samples": trials // 2}))
        key = json.loads(run("plan s.yaml --json", folder)[1])[-1]["trial"]
        return [run(call.replace("KEY", key), folder)[0] for call in CALLS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[16, 5000])
    sizes = parser.parse_args().trials
    print(f"{'seconds, for trials:':24}", *(f"{size:7}" for size in sizes))
    for call, *times in zip(CALLS, *map(seconds, sizes), strict=True):
        print(f"{call:24}", *(f"{each:7.1f}" for each in times))


if __name__ == "__main__":
    main()
