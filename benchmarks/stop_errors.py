"""How often `stop` is wrong, and what it saves, with 50 pairs and 5 looks."""

import argparse
import math
import random
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.simulation import FAILED, finished, simulate
from sweep.store.decision import decision
from sweep.worker.job import Assignment
from sweep.worker.reports import Report

PAIRS = 50
_ROWS = [
    ("normal", 0, 0),
    ("normal", 0, 0.02),
    ("exponential", 0, 0),
    ("normal", 0.4, 0),
    ("normal", 0.4, 0.02),
    ("normal", 0.8, 0.02),
]


class Rates(NamedTuple):
    different: float
    equivalent: float
    pairs: float


def rates(
    effect: float,
    sweeps: int,
    margin: float | None = None,
    noise: str = "normal",
    failing: float = 0,
) -> Rates:
    """The differences within pairs have the mean `effect` and an sd of 1.

    If a share of the runs is `failing`, a finding must also hold with those scored as the worst.
    """

    def trial(job: Assignment) -> Iterator[tuple[float, Report]]:
        shared, own = random.Random(job.seed), random.Random(f"{job.seed} {job.params['arm']}")
        error = own.gauss() if noise == "normal" else own.expovariate(1) - 1
        score = shared.gauss(0, 0.5) + (job.params["arm"] == "b") * (effect + error)
        # A run that scores well ends sooner, which would mislead a look at all that have ended.
        seconds = own.expovariate(1) * math.exp(-score)
        yield seconds, FAILED if own.random() < failing else finished(score=score)

    file = {
        "samples": PAIRS,
        "grid": {"arm": ["a", "b"]},
        "stop": {"outcome": "score", "looks": 5, "margin": margin},
        "analysis": {"compare": "arm", "outcomes": ["score"]},
    }
    stored = (simulate(file | {"seed": seed}, trial) for seed in range(sweeps))
    ends = [end for each in stored if (end := decision(each.plan, each.state))]
    reasons = Counter(end.reason for end in ends)
    different, pairs = reasons["better"] + reasons["worse"], [end.draws for end in ends]
    return Rates(different / sweeps, reasons["equivalent"] / sweeps, statistics.fmean(pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=1000, help="with an effect, a quarter")
    sweeps = parser.parse_args().sweeps
    print("| Differences | Effect, in sd | Runs that fail | Significant | Mean pairs |")
    print("|---" * 5 + "|")
    for noise, effect, failing in _ROWS:
        found = rates(effect, sweeps // 4 if effect else sweeps, noise=noise, failing=failing)
        figures = f"{failing:.0%} | {found.different:.1%} | {found.pairs:.1f}"
        print(f"| {noise} | {effect} | {figures} |", flush=True)
    for noise in ("normal", "exponential"):
        wrong = rates(0.5, sweeps // 4, margin=0.5, noise=noise).equivalent
        print(f"With {noise} differences, an effect at the margin is equivalent in {wrong:.1%}.")


if __name__ == "__main__":
    main()
