"""TPE against random and Sobol search on standard test functions, at an equal budget.

The values come from the plans and the search that `sweep run` uses. No Ray is started: `--parallel`
trials are in progress at each suggestion, and they end in the order in which they began.
"""

import argparse
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import expand
from sweep.scheduler.tpe import Tpe, Tried


class Problem(NamedTuple):
    function: Callable[[Sequence[float]], float]
    bounds: list[tuple[float, float]]
    minimum: float = 0.0


def branin(x: Sequence[float]) -> float:
    valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


def rosenbrock(x: Sequence[float]) -> float:
    return sum(100 * (x[n + 1] - x[n] ** 2) ** 2 + (1 - x[n]) ** 2 for n in range(len(x) - 1))


def ackley(x: Sequence[float]) -> float:
    spread = math.sqrt(statistics.fmean(v**2 for v in x))
    ripple = statistics.fmean(math.cos(2 * math.pi * v) for v in x)
    return 20 + math.e - 20 * math.exp(-0.2 * spread) - math.exp(ripple)


def styblinski_tang(x: Sequence[float]) -> float:
    return sum(v**4 - 16 * v**2 + 5 * v for v in x) / 2


PROBLEMS = {
    "Branin": Problem(branin, [(-5, 10), (0, 15)], 0.397887),
    "Rosenbrock": Problem(rosenbrock, [(-5, 10)] * 4),
    "Styblinski–Tang": Problem(styblinski_tang, [(-5, 5)] * 4, -39.16617 * 4),
    "Ackley": Problem(ackley, [(-32.768, 32.768)] * 6),
}


def regret(problem: Problem, search: str, seed: int, budget: int, parallel: int) -> float:
    """How far above the function's minimum the best trial is."""
    space = {f"x{n}": {"low": low, "high": high} for n, (low, high) in enumerate(problem.bounds)}
    file = SweepFile.model_validate(
        {"name": "benchmark", "study": "none", "seed": seed, "samples": budget, "random": space}
        | {"search": search, "objective": {"metric": "value", "goal": "minimize"}}
    )
    points = _adapt(file, problem, parallel) if file.is_adaptive else _planned(file)
    return min(map(problem.function, points)) - problem.minimum


def _planned(file: SweepFile) -> list[list[float]]:
    return [list(trial.params.values()) for trial in expand(file)]


def _adapt(file: SweepFile, problem: Problem, parallel: int) -> list[list[float]]:
    assert file.objective
    search = Tpe(Space(file), file.objective)
    past: list[Tried] = []
    for draw in range(file.samples):
        if draw >= parallel:
            oldest = past[draw - parallel]
            score = problem.function(list(oldest.values.values()))
            past[draw - parallel] = replace(oldest, has_ended=True, score=score)
        past.append(Tried(next(search.candidates({}, draw, past)), has_ended=False))
    return [list(each.values.values()) for each in past]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int, default=80)
    parser.add_argument("--parallel", type=int, default=4)
    options = parser.parse_args()
    print("| Function | Dimensions | Random | Sobol | TPE | TPE beats random |")
    print("|---" * 6 + "|")
    for name, problem in PROBLEMS.items():
        random, sobol, tpe = (
            [
                regret(problem, s, seed, options.budget, options.parallel)
                for seed in range(options.seeds)
            ]
            for s in ("random", "sobol", "tpe")
        )
        medians = " | ".join(f"{statistics.median(each):.3g}" for each in (random, sobol, tpe))
        wins = sum(ours < theirs for ours, theirs in zip(tpe, random, strict=True))
        print(f"| {name} | {len(problem.bounds)} | {medians} | {wins} of {options.seeds} seeds |")


if __name__ == "__main__":
    main()
