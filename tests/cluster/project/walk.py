"""A light study that notes on its node's disk what it does, and waits there when told to."""

import json
import os
import random
import time
from pathlib import Path

from strides import stride

from sweep.study import Dataset

_CHECKSUM = "53c234e5e8472b6ac51c1ae1cab3fe06fad053beb8ebfd8977b010655bfdd3c3"
DIVISOR = Dataset("divisor", "divisor.txt", "", _CHECKSUM)
DIARY, HOLD = Path("/tmp/diary"), Path("/tmp/hold.lock")  # or it would count as data


def prepare(all_params, dir):
    (dir / "start").write_text(Path("start.txt").read_text())
    (dir / "threads").write_text(os.environ.get("OMP_NUM_THREADS", "all"))


def train(params, trial):
    start = {"step": 0, "x": float((trial.prepared / "start").read_text())}
    state = trial.restore() or start
    x, divisor = state["x"], int(DIVISOR.read())
    _note(params, "begins", state["step"])
    for step in range(state["step"], 6):
        x = stride(x, divisor, params["walker"]) + random.Random(trial.seed + step).random()
        trial.log(step, {"x": x})
        if step == 3 and is_held(params):  # with a point that no checkpoint covers
            _note(params, "waits", step)
            while is_held(params):
                time.sleep(0.1)
        ((trial.dir if step % 2 else Path()) / f"step-{step}.txt").write_text(repr(x))
        trial.save({"step": step + 1, "x": x})
    return {"x": x}


def twice(params, trial):
    return {"twice": 2 * trial.restore()["x"]}


def is_held(params):
    return HOLD.exists() and params["walker"] >= int(HOLD.read_text() or 0)


def _note(params, what, step):
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES")
    with DIARY.open("a") as diary:
        print(json.dumps([params["walker"], what, step, gpu]), file=diary)
