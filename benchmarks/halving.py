"""Pruning against plain random search, on the real curves of Lourie's DeBERTa runs.

Give it the folder with the two .jsonl files from github.com/nicholaslourie/opda.
"""

import argparse
import json
import random
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.simulation import finished, simulate
from sweep.capture.collector import Logged
from sweep.worker.job import Assignment
from sweep.worker.reports import Report

Curve = list[tuple[int, float]]


def read_curves(file: Path) -> list[Curve]:
    return [json.loads(run)["learning_curves"]["matched"] for run in file.read_text().splitlines()]


def search(curves: list[Curve], pruning: Any) -> tuple[float, int]:
    """The best accuracy of a trial that finished, and the training steps of all."""
    steps = 0

    def trial(job: Assignment) -> Iterator[tuple[float, Report]]:
        nonlocal steps
        curve, before = curves[job.params["run"]], 0
        for step, accuracy in curve:
            steps += step - before
            yield step - before, Logged([(step, 0, {"accuracy": accuracy})])
            before = step
        yield 0, finished(accuracy=max(accuracy for _, accuracy in curve))

    file = {"grid": {"run": list(range(len(curves)))}, "pruning": pruning}
    stored = simulate(file | {"objective": {"metric": "accuracy", "goal": "maximize"}}, trial)
    return max(each.results.get("accuracy", 0) for each in stored.state.records.values()), steps


def against_random(
    curves: list[Curve], pruning: Any, trials: int, seeds: int
) -> tuple[float, float]:
    """The mean loss in points of accuracy, and the share of the steps."""
    losses, shares = [], []
    for seed in range(seeds):
        drawn = random.Random(seed).sample(curves, trials)
        (best, steps), (found, spent) = search(drawn, False), search(drawn, pruning)
        losses.append(100 * (best - found))
        shares.append(spent / steps)
    return statistics.fmean(losses), statistics.fmean(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=48)
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()
    print("| Model | Method | Points below random search | Share of its steps |")
    print("|---" * 4 + "|")
    for file in sorted(options.folder.glob("*.jsonl")):
        for method in ("median", "halving"):
            curves, rule = read_curves(file), {"method": method}
            loss, share = against_random(curves, rule, options.trials, options.seeds)
            print(f"| {file.name.partition('_')[0]} | `{method}` | {loss:.2f} | {share:.0%} |")


if __name__ == "__main__":
    main()
