"""Public tuning problems that can be looked up in place of training. Higher scores are better.

FOLDER holds `search/lcbench` (YAHPO Gym's surrogate), `search/fcnet` (Klein and Hutter's tables),
and Lourie's random searches in `search/alexnet`, `search/convnext` and `deberta`.
"""

import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Params = dict[str, Any]


class Training(NamedTuple):
    curve: list[tuple[int, float]]
    """Steps are also its cost."""
    score: float | None
    seconds: float = 0.0


class Task(NamedTuple):
    family: str
    name: str
    space: Params
    train: Callable[[Params, int], Training]


def _span(low: float, high: float, **how: bool) -> Params:
    return {"low": low, "high": high, **how}


_LCBENCH = {
    "batch_size": _span(16, 512, log=True, integer=True),
    "lr": _span(1e-4, 0.1, log=True),
    "momentum": _span(0.1, 0.99),
    "weight_decay": _span(1e-5, 0.1),
    "layers": _span(1, 5, integer=True),
    "units": _span(64, 1024, log=True, integer=True),
    "dropout": _span(0, 1),
}
_FCNET = {
    **{f"activation_{n}": ["relu", "tanh"] for n in (1, 2)},
    "batch_size": [8, 16, 32, 64],
    **{f"dropout_{n}": [0, 0.3, 0.6] for n in (1, 2)},
    "lr": [5e-4, 1e-3, 5e-3, 1e-2, 5e-2, 0.1],
    "schedule": ["cosine", "const"],
    **{f"units_{n}": [16, 32, 64, 128, 256, 512] for n in (1, 2)},
}
_LOGARITHMIC = ("lr", "learning_rate", "weight_decay", "batch_size")
_NO_SETTINGS = ("iteration", "nan_train_loss", "total_model_steps")


@functools.cache
def tasks(folder: Path) -> list[Task]:
    return [*_lcbench(folder / "search/lcbench"), *_fcnet(folder / "search/fcnet"), *_real(folder)]


def _lcbench(folder: Path) -> Iterator[Task]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def train(code: int, params: Params, seed: int) -> Training:
        rows = [[epoch, *(params[name] for name in _LCBENCH)] for epoch in range(1, 53)]
        given = {"x_cont": np.array(rows, np.float32), "x_cat": np.full((52, 1), code, np.int32)}
        seconds, accuracy = model.run(None, given)[0][:, :2].T.tolist()
        return Training(list(enumerate(accuracy, 1)), accuracy[-1], seconds[-1])

    for code in range(1, 35):
        yield Task("LCBench", str(code), _LCBENCH, functools.partial(train, code))


def _fcnet(folder: Path) -> Iterator[Task]:
    def train(losses: Any, params: Params, seed: int) -> Training:
        place = [values.index(params[name]) for name, values in _FCNET.items()]  # type: ignore[attr-defined]
        score = -float(losses[*place, seed % 4])
        return Training([(100, score)], score)

    for file in sorted(folder.glob("*.npz")):
        yield Task("FCNet", file.stem, _FCNET, functools.partial(train, np.load(file)["val_loss"]))


def _real(folder: Path) -> Iterator[Task]:
    for file in sorted(folder.glob("**/*_tuning.results.jsonl")):
        yield _nearest_run(file.name.partition("_")[0], [*map(json.loads, file.open())])


def _nearest_run(name: str, runs: list[Params]) -> Task:
    names = [n for n, v in runs[0].items() if type(v) in (int, float) and n not in _NO_SETTINGS]
    space = {}
    for each in names:
        values = [run[each] for run in runs]
        is_whole = all(type(value) is int for value in values)
        space[each] = _span(min(values), max(values), log=each in _LOGARITHMIC, integer=is_whole)

    def placed(params: Params) -> list[float]:
        return [np.log(params[n]) if n in _LOGARITHMIC else params[n] for n in names]

    places = np.array([placed(run) for run in runs])
    widths = np.ptp(places, axis=0)

    def train(params: Params, seed: int) -> Training:
        run = runs[int((((places - placed(params)) / widths) ** 2).sum(axis=1).argmin())]
        if "learning_curves" in run:
            curve = [(step, value) for step, value in run["learning_curves"]["matched"]]
        else:
            curve = [(point["epoch"] + 1, point["top_1"]) for point in run["learning_curve"]]
        score = None if run.get("nan_train_loss") else max(value for _, value in curve)
        return Training(curve or [(1, 0.0)], score)

    return Task("Real runs", name, space, train)
