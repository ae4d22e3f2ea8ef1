"""What a sweep costs beyond its trials, against stock Tune with its MLflow callback.

Each side is a fresh process with a fresh SQLite store, timed from start to exit.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import sweep.tracking  # noqa: F401  # turns MLflow's telemetry off, for the stock side too
from sweep.backend.ray_backend import ray_environment
from sweep.worker.processes import end_session

STUDY = 'def train(params, trial):\n    return {"score": params["n"]}\n'
STOCK = """
import os, sys
import ray
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback

def train(config):
    tune.report({"score": config["n"]})

here = os.getcwd()
ray.init(address="local", include_dashboard=False, _temp_dir=here)
callback = MLflowLoggerCallback(f"sqlite:///{here}/mlflow.db", experiment_name="empty")
tune.Tuner(
    train,
    param_space={"n": tune.grid_search(list(range(int(sys.argv[1]))))},
    tune_config=tune.TuneConfig(reuse_actors=True),
    run_config=tune.RunConfig(storage_path=here, callbacks=[callback], verbose=0),
).fit()
"""


def product_seconds(folder: Path, trials: int) -> float:
    (folder / "study.py").write_text(STUDY)
    file = {"study": "study.py:train", "grid": {"n": list(range(trials))}}
    (folder / "empty.yaml").write_text(json.dumps(file))
    environment = dict(os.environ, SWEEP_HOME=str(folder), MLFLOW_TRACKING_URI="")
    return _time(["-m", "sweep", "run", "empty.yaml"], folder, environment)


def stock_seconds(folder: Path, trials: int) -> float:
    environment = ray_environment(folder, threads=1)
    return _time(["-c", STOCK, str(trials)], folder, environment)


def _time(arguments: list[str], folder: Path, environment: dict[str, str]) -> float:
    with (folder / "output").open("w") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            if child.wait():
                raise RuntimeError((folder / "output").read_text()[-3000:])
            return time.perf_counter() - start
        finally:
            end_session(child.pid)


def _checked(side: Callable[[Path, int], float], trials: int) -> float:
    """A side's time counts only if every trial's result reached MLflow."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short, for Ray's sockets
        seconds = side(Path(folder), trials)
        with closing(sqlite3.connect(Path(folder) / "mlflow.db")) as database:
            query = "SELECT count(*) FROM latest_metrics WHERE key = 'score'"
            (logged,) = database.execute(query).fetchone()
    if logged != trials:
        raise RuntimeError(f"{side.__name__}: MLflow has {logged} of {trials} results")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=1, help="the median is reported")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rounds = [
        (_checked(stock_seconds, options.trials), _checked(product_seconds, options.trials))
        for _ in range(options.rounds)
    ]
    stock, product = map(statistics.median, zip(*rounds, strict=True))
    if options.json:
        print(json.dumps({"stock_s": stock, "product_s": product, "ratio": product / stock}))
        return
    print(f"{options.trials} empty trials")
    print(f"stock Tune  {stock:6.1f} s\nsweep run   {product:6.1f} s")
    print(f"ratio       {product / stock:6.2f}   (target: at most 0.5)")


if __name__ == "__main__":
    main()
