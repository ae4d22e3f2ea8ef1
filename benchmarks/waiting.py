"""How long a user waits, against an earlier commit, in turns and each with a fresh store.

A command is timed from its start to its exit, when MLflow has everything and the report is
written. One round that is not counted fills the caches. The earlier commit has no --local.
Both analyse its table of the game, which has 69 runs.
"""

import argparse
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
WIDE = """
import random
def train(params, trial):
    return {f"m{number}": random.random() for number in range(500)}
"""
OPTUNA = """
import optuna, subprocess, sys
def objective(trial):
    loss = trial.suggest_categorical("loss", ["squared", "absolute"])
    flags = [f"--loss={loss}", f"--lr={trial.suggest_float('lr', 0.002, 0.02, log=True)}"]
    return float(subprocess.check_output([sys.executable, "fit.py", *flags]).rpartition(b"=")[2])
optuna.create_study(storage="sqlite:///optuna.db").optimize(objective, 16, n_jobs=2)
"""


class Work(NamedTuple):
    command: str
    target: float
    metrics: int = 0
    """That MLflow must then have, at least."""
    before: str = ""


WORKS = {
    "ray": Work("run fit.yaml", 0.6, 32),
    "local": Work("run fit.yaml --local", 0.2, 32),
    "again": Work("run fit.yaml", 0.15, 32, before="run fit.yaml --local"),
    "analyze": Work("analyze results/oc-vs-fa-small.csv", 0.33),
    "wide": Work("run wide.yaml", 0.33, 50_000),
    "demo": Work("run demo", 1),
}


def seconds(work: Work, source: Path, earlier: Path) -> float:
    """With no command, those of the README's trials under Optuna."""
    caches = earlier.with_name("caches")
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(ROOT / "examples/program", folder := Path(name), dirs_exist_ok=True)
        (folder / "wide.py").write_text(WIDE)
        (folder / "wide.yaml").write_text("study: wide.py:train\nsamples: 100\n")
        own = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(caches), "SWEEP_HOME": "store"}
        own["MLFLOW_TRACKING_URI"] = ""

        def run(command: str) -> float:
            command = command if source == ROOT else command.removesuffix(" --local")
            words = command.replace("results/", f"{earlier}/results/").split()
            line = [sys.executable, "-P", *(["-m", "sweep", *words] if words else ["-c", OPTUNA])]
            start = time.perf_counter()
            subprocess.run(line, cwd=folder, env=os.environ | own, check=True, capture_output=True)
            return time.perf_counter() - start

        if work.before:
            run(work.before)
        taken = run(work.command)
        if work.metrics:
            with closing(sqlite3.connect(folder / "store/mlflow.db")) as database:
                (found,) = database.execute("SELECT count(*) FROM latest_metrics").fetchone()
            if found < work.metrics:
                raise RuntimeError(f"MLflow has {found} of {work.metrics} metrics")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=[*WORKS][:-1])
    parser.add_argument("--against", default="2e6c25a", metavar="COMMIT")
    parser.add_argument("--rounds", type=int, default=3, help="the medians are reported")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (earlier := Path(scratch, "earlier")).mkdir()
        archive = subprocess.check_output(["git", "archive", options.against], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive, check=True)
        sides = earlier, ROOT
        for side in sides:
            seconds(WORKS["local"], side, earlier)
        print(f"work     {options.against}, s  now, s  ratio  target")
        for name in options.works:
            work, rounds = WORKS[name], range(options.rounds)
            times = [[seconds(work, side, earlier) for side in sides] for _ in rounds]
            then, now = map(statistics.median, zip(*times, strict=True))
            print(f"{name:8} {then:10.1f} {now:7.1f} {now / then:6.2f} {work.target:7}", flush=True)
        print(f"The README's trials under Optuna: {seconds(Work('', 0), ROOT, earlier):.1f} s")


if __name__ == "__main__":
    main()
