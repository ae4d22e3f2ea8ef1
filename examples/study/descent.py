import random
from dataclasses import dataclass
from typing import Literal


@dataclass
class Params:
    method: Literal["plain", "momentum"]
    lr: float
    steps: int = 30


def train(params: Params, trial):
    state = trial.restore() or {"step": 0, "x": 5.0, "velocity": 0.0}
    x, velocity = state["x"], state["velocity"]
    inertia = 0.5 if params.method == "momentum" else 0.0
    for step in range(state["step"], params.steps):
        noise = random.Random(trial.seed + step).gauss(0, 1)
        velocity = inertia * velocity - params.lr * (2 * x + noise)
        x += velocity
        trial.log(step, {"loss": x * x})
        trial.save({"step": step + 1, "x": x, "velocity": velocity})
    return {"loss": x * x}
