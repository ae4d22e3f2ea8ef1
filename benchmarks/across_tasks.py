"""How often the intervals across tasks hold the truth, beside the percentile bootstrap's.

python -m benchmarks.across_tasks
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import stats

from analysis import analyze
from analysis.arrays import Floats

MEANS = np.array([[0.3, 0.5, 0.6, 0.8], [0.4, 0.65, 0.55, 0.9]])  # [arms, tasks]
SDS = np.array([0.05, 0.1, 0.1, 0.2])
TRUE_RANK = 1.75  # of the first arm, which leads on one task of four
SPEC = {
    "compare": "arm",
    "by": "task",
    "outcomes": {"score": {"goal": "maximize"}},
    "scale": dict.fromkeys("wxyz", (0, 1)),
    "resamples": 499,
}


def scores(rng: np.random.Generator, runs: int, is_skewed: bool) -> Floats:
    """[arms, tasks, runs]"""
    size = (*MEANS.shape, runs)
    noise = 1 - rng.exponential(size=size) if is_skewed else rng.normal(size=size)
    return np.asarray(MEANS[..., None] + SDS[:, None] * noise)


def coverage(runs: int, is_skewed: bool, sweeps: int) -> dict[str, float]:
    rng = np.random.default_rng(runs)
    iqm = stats.trim_mean(scores(rng, 200_000, is_skewed).reshape(2, -1), 0.25, axis=1)
    truths = {"iqm": iqm[0], "mean": MEANS[0].mean(), "rank": TRUE_RANK}
    index = pd.MultiIndex.from_product(
        [[*"ab"], [*"wxyz"], range(runs)], names=["arm", "task", None]
    )
    held = defaultdict(list)
    for _ in range(sweeps):
        drawn = scores(rng, runs, is_skewed)
        table = pd.DataFrame({"score": drawn.ravel()}, index).reset_index(["arm", "task"])
        across = analyze(table.reset_index(drop=True), SPEC).across["score"]
        for statistic, truth in truths.items():
            _, low, high = across.estimate("a", statistic)
            held[statistic].append(low <= truth <= high)
        effect = across.difference("b", "a")
        held["difference"].append(effect.ci_low <= iqm[1] - iqm[0] <= effect.ci_high)
        again = np.take_along_axis(drawn[:1], rng.integers(runs, size=(499, 4, runs)), -1)
        low, high = np.quantile(stats.trim_mean(again.reshape(499, -1), 0.25, 1), [0.025, 0.975])
        held["percentile"].append(low <= iqm[0] <= high)
    return {name: 100 * float(np.mean(each)) for name, each in held.items()}


if __name__ == "__main__":
    cases = [(is_skewed, runs) for is_skewed in (False, True) for runs in (3, 5, 10)]
    found = {
        ("skewed" if is_skewed else "normal", runs): coverage(runs, is_skewed, 1000)
        for is_skewed, runs in cases
    }
    print(pd.DataFrame(found).T.round(1))
