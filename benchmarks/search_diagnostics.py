"""How often the edge warning fires, how well `prob_win` is covered, and what the search costs.

    python -m benchmarks.search_diagnostics

These percentages of searches get the warning. Each four are for one parameter with noise of sd 0.25
and 0.5, and then for five parameters with the same.

    optimum   beyond the range    in its middle half  no effect
    parabola   99  91  99  90     1  2  2  4          2  2  2  2
    bell      100 100 100 100     0  2  2  4          2  2  2  2
    cliff     100  98 100  98     6  8  9 10          2  2  2  2
    diverging  87  48  56  37     1  2  1  3          3  3  6  8
"""

import itertools
import tempfile
import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special

from analysis import Design, analyze, summary, write_report
from analysis.arrays import Floats
from analysis.estimators.edges import crowded_edge
from analysis.estimators.tuning_curve import cdf_band
from analysis.estimators.wins import paired_wins, unpaired_wins
from benchmarks.invented_search import invent_search

SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "parabola": lambda miss: -(miss**2),
    "bell": lambda miss: np.exp(-((miss / 0.3) ** 2) / 2),
    "cliff": lambda miss: np.where(miss > 0, -3 * miss, miss),
    "diverging": lambda miss: -(miss**2),
}
"""The score, by the distance from the optimum as a share of the range."""
OPTIMA = {"beyond": (1.05, 1.5), "middle half": (0.25, 0.75), "no effect": None}


def edge_rate(shape: str, optimum: str, others: int, noise: float, searches: int) -> float:
    """Over searches of 30 trials. The parameter's effect has sd 1, and that of two others 0.7."""
    stream, fired = np.random.default_rng(1), 0
    for _ in range(searches):
        own, *rest = stream.random((1 + others, 30))
        effects = [(0.7, SHAPES["parabola"](x - stream.uniform(0.25, 0.75))) for x in rest[:2]]
        best, true_edge = 0.75, "high"
        if between := OPTIMA[optimum]:
            effects.append((1, SHAPES[shape](own - (best := stream.uniform(*between)))))
        scores = stream.normal(0, noise, 30) + sum(size * e / e.std() for size, e in effects)
        if shape == "diverging":  # mirrored, and collapsing above a blurred limit past the optimum
            own, true_edge = 1 - own, "low"
            limit = max(1 - best, 0.25) + stream.uniform(0.1, 0.3) + stream.normal(0, 0.1, 30)
            scores = np.where(own > limit, stream.normal(scores.max() - 12, 0.1, 30), scores)
        terms = {str(at): np.column_stack([x, x**2]) for at, x in enumerate(rest)}
        edge = crowded_edge(own, scores, terms)
        fired += edge == true_edge if optimum == "beyond" else edge != ""
    return fired / searches


def win_coverage(shift: float, size: int, strata: int, is_paired: bool, sweeps: int) -> float:
    """The arms' scores are normal, with sd 1 and 2, and there are `size` of each in a stratum."""
    stream, truth, covered = np.random.default_rng(0), special.ndtr(shift / 5**0.5), 0
    runs = np.arange(2 * size * strata)
    ours, members = runs % 2 == 0, [runs // (2 * size) == at for at in range(strata)]
    for _ in range(sweeps):
        scores = stream.normal(shift * ours, 1 + ours)
        if is_paired:
            wins = paired_wins(scores[ours], scores[~ours])
        else:
            wins = unpaired_wins(scores, ours, runs, members)
        covered += wins.low <= truth <= wins.high
    return covered / sweeps


def report_seconds(runs: pd.DataFrame, by: list[str], design: Design) -> float:
    steps = np.arange(1, 21)
    curves = pd.DataFrame({"trial": runs["trial"].repeat(len(steps)), "name": "val_acc"}).assign(
        step=np.tile(steps, len(runs)), value=np.outer(runs["val_acc"], 1 - 0.7**steps).ravel()
    )
    with tempfile.TemporaryDirectory() as out:
        cdf_band.cache_clear()
        start = time.process_time()
        result = analyze(runs, {"compare": "optimizer", "by": by, "outcomes": "val_acc"}, design)
        str(summary(result, curves))
        write_report(result, out, title="Benchmark", curves=curves)
        return time.process_time() - start


def main() -> None:
    print("| Shape | Parameters | Noise |", " | ".join(OPTIMA), "|")
    for shape, others, noise in itertools.product(SHAPES, (0, 4), (0.25, 0.5)):
        rates = (f"{100 * edge_rate(shape, at, others, noise, 1000):.0f}" for at in OPTIMA)
        print(f"| {shape} | {1 + others} | {noise} |", " | ".join(rates), "|", flush=True)
    for is_paired in (True, False):
        cases = itertools.product((0, 1.5, 3.5), (5, 20), (1, 3))
        found = [win_coverage(*case, is_paired, 1000) for case in cases]
        print(f"prob_win, {is_paired=}: covered {min(found):.1%} to {max(found):.1%} of the time")
    runs, design = invent_search(1024)
    one, three = runs[runs["dataset"] == "wine"], runs.head(2048)
    plain = design.model_copy(update={"objective": None})  # which leaves out all about the search
    for table, by in ((one, []), (three, ["dataset"])):
        rounds = []
        for _ in range(7):  # in turns, so that the machine's load falls on both alike
            with mock.patch("analysis.report.parts.runs._MOST_DATA_SETS", 1):  # one panel of curves
                without = report_seconds(table, by, plain)
            rounds.append((without, report_seconds(table, by, design)))
        without, full = np.median(rounds, axis=0)
        print(f"2,048 runs, {by=}: {full:.2f} s against {without:.2f} s, {full / without:.2f}×")


if __name__ == "__main__":
    main()
