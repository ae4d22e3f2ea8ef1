"""What confirming gains, with two arms that are equally good once tuned, but not equally noisy."""

import argparse
import random
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import analysis
from benchmarks.simulation import finished, simulate
from sweep.results.design import designed_runs, own_instructions
from sweep.worker.job import Assignment
from sweep.worker.reports import Report

_NOISE = {"calm": 0.1, "noisy": 0.5}
_FILE = {
    "samples": 20,
    "grid": {"arm": list(_NOISE)},
    "random": {"x": {"low": -1, "high": 1}},
    "objective": {"metric": "score", "goal": "maximize"},
    "confirm": {"samples": 10},
    "analysis": {"compare": "arm", "resamples": 0},
}


class Figures(NamedTuple):
    search_bias: float
    """How far a difference is above the true one of the chosen settings, on average."""
    confirmed_bias: float
    coverage: float


def _trial(job: Assignment) -> Iterator[tuple[float, Report]]:
    noise = random.Random(f"{job.seed} {job.params['arm']}")
    score = noise.gauss(-(job.params["x"] ** 2), _NOISE[job.params["arm"]])
    yield noise.random(), finished(score=score)


def figures(sweeps: int) -> Figures:
    rows = []
    for seed in range(sweeps):
        stored = simulate(_FILE | {"seed": seed}, _trial)
        runs, design = designed_runs(stored, own := own_instructions(stored), stored.records)
        effect = analysis.analyze(runs, own.spec, design).comparison.effects["score"]["noisy"]
        (_, confirming), (_, search) = runs.groupby("stage")
        calm, noisy = -(confirming.groupby("arm")["x"].first() ** 2)
        lucky, truth = search.groupby("arm")["score"].max().diff().iloc[1], noisy - calm
        rows.append(
            (lucky - truth, effect.estimate - truth, effect.ci_low < truth < effect.ci_high)
        )
    return Figures(*map(statistics.fmean, zip(*rows, strict=True)))


def _fold_trial(job: Assignment) -> Iterator[tuple[float, Report]]:
    """An arm's luck with a seed shows on every fold, and some folds are harder."""
    arm, fold = job.params["arm"], job.params["fold"]
    shared, own = random.Random(f"{job.seed} {arm}"), random.Random(f"{job.seed} {arm} {fold}")
    score = fold / 2 - job.params["x"] ** 2 + shared.gauss(0, _NOISE[arm]) + own.gauss(0, 0.1)
    yield own.random(), finished(score=score)


def coverage_with_folds(sweeps: int) -> float:
    hits = []
    for seed in range(sweeps):
        grid = {"arm": list(_NOISE), "fold": list(range(5))}
        stored = simulate(_FILE | {"seed": seed, "samples": 2, "grid": grid}, _fold_trial)
        runs, design = designed_runs(stored, own := own_instructions(stored), stored.records)
        effect = analysis.analyze(runs, own.spec, design).comparison.effects["score"]["noisy"]
        calm, noisy = -(runs[runs["stage"] == "confirm"].groupby("arm")["x"].first() ** 2)
        hits.append(effect.ci_low < noisy - calm < effect.ci_high)
    return statistics.fmean(hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=1000)
    found = figures(sweeps := parser.parse_args().sweeps)
    print(f"The best search trials overstate the noisy arm by {found.search_bias:.3f}.")
    print(f"The confirming runs do by {found.confirmed_bias:.3f}.")
    print(f"Their 95% interval covers the true difference in {found.coverage:.1%} of sweeps.")
    print(f"With 5 folds that share their data, it does in {coverage_with_folds(sweeps):.1%}.")


if __name__ == "__main__":
    main()
