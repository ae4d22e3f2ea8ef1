"""What 20 trials of 10 metrics × 100,000 steps cost the driver, `status` and `analyze`."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.scale import run_sweep

STUDY = """
import random

def train(params, trial):
    noise = random.Random(trial.seed)
    for step in range(params["steps"]):
        trial.log(step, {f"m{n}": noise.random() for n in range(10)})
    return {"score": noise.random()}
"""


def main() -> None:
    print("steps  journal MB  json.loads s  driver MB  status s  analyze s  analyze MB")
    for steps in (20_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            file = {"study": "study.py:train", "samples": 20, "fixed": {"steps": steps}}
            (folder / "study.py").write_text(STUDY)
            (folder / "long.yaml").write_text(json.dumps(file))
            driver, _ = run_sweep(folder, "run", "long.yaml", until="Report:")  # MLflow goes on
            journal, times = folder / "sweeps/long/journal.jsonl", [time.perf_counter()]
            with journal.open("rb") as lines:
                for line in lines:
                    json.loads(line)
            times.append(time.perf_counter())
            for command in ("status", "analyze"):
                memory, _ = run_sweep(folder, command, "long")
                times.append(time.perf_counter())
            plain, status, analyze = (times[n + 1] - times[n] for n in range(3))
            print(
                f"{steps:6} {journal.stat().st_size / 1e6:10.0f} {plain:13.1f} {driver:10.0f} "
                f"{status:9.2f} {analyze:10.1f} {memory:11.0f}"
            )
    print("targets at 100,000: the driver under 700 MB, status 1 s, analyze 20 s and 1,000 MB")


if __name__ == "__main__":
    main()
