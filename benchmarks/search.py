"""The training that a search needs to reach what Optuna's default has after 50 trials.

Every method goes through the real scheduler, with 4 trials at a time. A task's target is the
median of the default's best over other seeds. A search that has not reached it when it has used
50 trials' worth of training counts as having used that. Every third task of each family was used
to choose the settings, and the others are reported. `--front` measures Pareto fronts instead.
`GPSampler` gets real numbers to round, as in `bayes`, since it is five times slower on integers.
"""

import argparse
import json
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler, GPSampler, TPESampler
from optuna.trial import TrialState

from benchmarks.search_tasks import Task, Training, tasks
from benchmarks.simulation import FAILED, finished, simulate
from sweep.capture.collector import Logged
from sweep.config.schema import SweepFile
from sweep.scheduler.gaussian_process import Axis
from sweep.scheduler.search import Dimension, new_study
from sweep.worker.job import Assignment
from sweep.worker.reports import Report

_TRIALS, _OTHER_SEEDS = 50, 1000
_SEEDS = 10
"""The least for the default, which is quick, and on which every figure rests."""
DEFAULT = "Optuna's default"
STOCK: dict[str, Callable[..., BaseSampler]] = {DEFAULT: TPESampler, "`GPSampler`": GPSampler}
OURS: dict[str, dict[str, Any]] = {
    "`bayes`": {"search": "bayes"},
    "`bayes`, `pruning: true`": {"search": "bayes", "pruning": True},
}


class _Enough(Exception):
    pass


def search(
    task: Task,
    method: str,
    seed: int,
    samples: int,
    target: float = np.inf,
    budget: float = np.inf,
    has_front: bool = False,
) -> tuple[list[Training], float]:
    """The trials that finished, and the training of all, or any `budget` if none hit `target`."""
    objective = {"metric": "score", "goal": "maximize"}
    keys = {"seed": seed, "samples": samples, "random": task.space, "retries": 0}
    keys["objective"] = objective | {"trade_off": {"seconds": "minimize"} if has_front else {}}
    file = SweepFile.model_validate({"name": "s", "study": "s", **keys})
    forms: dict[str, Any] = file.random
    dimensions, axes = {n: Dimension(forms[n]) for n in forms}, {n: Axis(forms[n]) for n in forms}
    study = method in STOCK and new_study(
        sampler=STOCK[method](seed=seed), directions=["maximize", "minimize"][: 1 + has_front]
    )
    done, spent = list[Training](), 0.0

    def trial(job: Assignment) -> Iterator[tuple[float, Report]]:
        nonlocal spent
        params, theirs = job.params, None
        if study and method == DEFAULT:
            theirs = study.ask()
            params = {name: each.suggest(theirs, name) for name, each in dimensions.items()}
        elif study:
            theirs = study.ask({name: axis.distribution for name, axis in axes.items()})
            params = {name: axis.ours(theirs.params[name]) for name, axis in axes.items()}
        run, pace, before = task.train(params, job.seed), random.Random(job.seed).uniform(1, 2), 0
        for step, value in run.curve:
            spent += step - before  # first, since a pruned trial never comes back from `yield`
            if spent >= budget:
                raise _Enough
            yield (step - before) * pace, Logged([(step, 0, {"score": value})])
            before = step
        if study and theirs:
            values = None if run.score is None else [run.score, run.seconds][: 1 + has_front]
            study.tell(theirs, values, None if values else TrialState.FAIL)
        if run.score is None:
            yield 0, finished(score=0) if study else FAILED  # Optuna never gives up, unlike a sweep
            return
        done.append(run)
        if run.score >= target:
            raise _Enough
        yield 0, finished(score=run.score, seconds=run.seconds)

    with suppress(_Enough):
        simulate(keys | OURS.get(method, {}), trial)
    has_missed = budget < np.inf and not any((run.score or 0) >= target for run in done)
    return done, budget if has_missed else spent


def needed(task: Task, methods: list[str], seeds: int) -> dict[str, list[float]]:
    """For each seed, as a share of 50 trials' worth."""
    own = dict.fromkeys(methods, range(seeds)) | {DEFAULT: range(max(seeds, _SEEDS))}
    usual = [search(task, DEFAULT, _OTHER_SEEDS + seed, _TRIALS) for seed in own[DEFAULT]]
    target = statistics.median(max(run.score or 0 for run in done) for done, _ in usual)
    budget = statistics.fmean(spent for _, spent in usual)
    return {
        method: [search(task, method, s, 300, target, budget)[1] / budget for s in own[method]]
        for method in methods
    }


def hypervolumes(task: Task, methods: list[str], seeds: int) -> dict[str, list[float]]:
    """For accuracy against time, up to the worst of either on any front that was found."""
    fronts = {}
    for method in methods:
        trials = _TRIALS * (1 + (method == DEFAULT))
        runs = (search(task, method, seed, trials, has_front=True)[0] for seed in range(seeds))
        fronts[method] = [_front(each) for each in runs]
    points = np.concatenate([front for each in fronts.values() for front in each])
    (least_time, worst), (most_time, best) = points.min(axis=0), points.max(axis=0)

    def volume(front: Any) -> float:
        area = np.diff(front[:, 0], append=most_time) @ (front[:, 1] - worst)
        return float(area / (most_time - least_time) / (best - worst))

    return {method: [*map(volume, each)] for method, each in fronts.items()}


def _front(runs: list[Training]) -> Any:
    points = np.array(sorted((run.seconds, run.score or 0) for run in runs))
    return points[points[:, 1] == np.maximum.accumulate(points[:, 1])]


def suggestion_seconds(task: Task, trade_off: dict[str, str], past: int = 300) -> Any:
    """The CPU time from one start to the next, for 20 suggestions after `past` random trials."""
    starts = []

    def trial(job: Assignment) -> Iterator[tuple[float, Report]]:
        starts.append(time.process_time())
        run = task.train(job.params, job.seed)
        yield 1, finished(score=run.score or 0, seconds=run.seconds)

    objective = {"metric": "score", "goal": "maximize", "trade_off": trade_off}
    keys = {"search": "bayes", "random": task.space, "objective": objective}
    simulate(keys | {"start": [{}] * past, "samples": past + 21}, trial)
    return np.diff(starts[past:])  # without the first, which imports torch


def _measure(options: argparse.Namespace, task: Task) -> dict[str, list[float]]:
    methods = [DEFAULT, "`bayes`"] if options.front else [*STOCK, *OURS]
    methods = [method for method in methods if method not in options.without]
    key = json.dumps([task.family, task.name, methods, options.seeds, options.front])
    saved = json.loads(options.saved.read_text()) if options.saved.exists() else {}
    if key not in saved:
        saved[key] = (hypervolumes if options.front else needed)(task, methods, options.seeds)
        options.saved.write_text(json.dumps(saved))
    return dict(saved[key])


def _share(ours: Any, default: Any) -> str:
    """Of [tasks, seeds], with a 90% interval from resampling each task's seeds.

    Drawing n - 1 of n gives the unbiased variance, which matters with few seeds.
    """
    rng = np.random.default_rng(0)
    means = [
        np.mean([rng.choice(row, (2000, len(row) - 1)).mean(axis=1) for row in each], axis=0)
        for each in (ours, default)
    ]
    low, high = np.quantile(means[0] / means[1], [0.05, 0.95])
    return f"{np.mean(ours) / np.mean(default):.3f} [{low:.3f}, {high:.3f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as benchmarks/search_tasks.py describes it")
    parser.add_argument("saved", type=Path, help="a file for each task's figures, to go on from")
    parser.add_argument("--family", nargs="+", default=["LCBench", "FCNet", "Real runs"])
    parser.add_argument("--without", nargs="+", default=[], help="methods to leave out")
    parser.add_argument("--seeds", type=int, default=_SEEDS, help="at least 2")
    parser.add_argument("--most", type=int, help="tasks of each family")
    parser.add_argument("--choosing", action="store_true", help="on the other third of the tasks")
    parser.add_argument("--front", action="store_true")
    parser.add_argument("--time", action="store_true", help="of a suggestion at 300 trials")
    options = parser.parse_args()
    if options.time:
        for trade_off in ({}, {"seconds": "minimize"}):
            seconds = suggestion_seconds(tasks(options.folder)[0], trade_off)
            print(f"{trade_off=}: median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")
        return
    for family in ["LCBench"] if options.front else options.family:
        own = [task for task in tasks(options.folder) if task.family == family]
        own = [task for n, task in enumerate(own) if (n % 3 == 2) == options.choosing]
        found = defaultdict(list)
        for task in own[: options.most]:
            for method, values in _measure(options, task).items():
                found[method].append(values)
        print(f"{family}, {len(found[DEFAULT])} tasks, as a share of the default's:")
        for method in [*found][1:]:
            print(f"  {method}: {_share(found[method], found[DEFAULT])}", flush=True)


if __name__ == "__main__":
    main()
