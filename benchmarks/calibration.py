"""How often the tests are wrong, and how well power is predicted, on simulated sweeps.

    python -m benchmarks.calibration

Every sweep has two arms whose standard deviations are 1 and 2, and one control. Where the arms are
unequal, the smaller is the noisier, which is the hard case. Pairs correlate at 0.7, and become
unequal arms by losing runs at random. Skewed errors are log-normal, with a skewness of 3.7.

On paired runs, HC3 rejects these percentages of true nulls:

    runs    68+68  91+45  12+12  16+8
    normal    0.4    1.7    0.6   2.1
    skewed    1.2    3.7    2.5   6.3

`power` gets a pilot of 20,000 draws, and a filter takes 10% of one arm and 30% of the other. These
are the runs that it asks for, and their simulated power:

    correlation  unpaired    0.3         0.7         0.9
    effect 0.5   430, 78.9%  358, 79.3%  258, 79.8%  206, 79.2%
    effect 1     110, 80.0%   94, 79.4%   68, 79.2%   56, 80.8%
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis import analyze, power
from analysis.arrays import Floats
from analysis.comparison.effects import resampled
from analysis.comparison.regression import ALPHA, Fit, Sample

SWEEPS, RESAMPLED_SWEEPS, RESAMPLES = 4_000, 1_000, 399
_ARMS = ("A", "B")
_CORRELATION, _SKEW = 0.7, 0.8


class Case(NamedTuple):
    quiet: int  # runs of the arm with sd 1
    noisy: int
    paired: bool
    skewed: bool = False


class Rates(NamedTuple):
    """Shares of the simulated sweeps."""

    rejected: float  # a true null, by the design's own test
    covered: float  # a true effect of 1, by its interval
    hc3_rejected: float


def errors(rng: np.random.Generator, draws: int, correlation: float, skewed: bool) -> Floats:
    """[2, draws] with mean 0, and with sd 1 in the first arm and 2 in the second."""
    shared, own = rng.normal(size=draws), rng.normal(size=(2, draws))
    normal = math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * own
    if skewed:
        normal = np.expm1(_SKEW * normal - _SKEW**2 / 2) / math.sqrt(math.expm1(_SKEW**2))
    return np.asarray(normal * [[1], [2]])


def simulated_fit(rng: np.random.Generator, case: Case, effect: float) -> Fit:
    draws = max(case.quiet, case.noisy)
    noise = errors(rng, draws, _CORRELATION * case.paired, case.skewed)
    kept = np.arange(draws) < [[case.quiet], [case.noisy]]
    arm, draw = np.nonzero(kept)
    control = rng.normal(size=len(arm))
    sample = Sample(
        outcome=effect * arm + 0.5 * control + noise[kept],
        arm=np.array(_ARMS, dtype=object)[arm],
        controls={"control": control},
        groups=draw if case.paired else None,
        rows=np.arange(len(arm)),
    )
    return Fit(sample, _ARMS)


def rates(case: Case, sweeps: int) -> Rates:
    rng = np.random.default_rng([*map(int, case)])
    counts = np.zeros(3)
    for _ in range(sweeps):
        null, real = simulated_fit(rng, case, 0), simulated_fit(rng, case, 1).leading("B")
        is_covered = real.ci_low <= 1 <= real.ci_high
        counts += null.leading("B").p < ALPHA, is_covered, null.hc3("B").p < ALPHA
    return Rates(*(counts / sweeps).tolist())


def resampling_rates(case: Case, sweeps: int, resamples: int = RESAMPLES) -> tuple[float, float]:
    """How often the randomisation test rejects a true null, and the bootstrap interval covers."""
    rng = np.random.default_rng([1, *map(int, case)])
    counts = np.zeros(2)
    for _ in range(sweeps):
        found = resampled(simulated_fit(rng, case, 0), "B", case.paired, resamples, rng)
        is_covered = found["ci_low_bootstrap"] <= 0 <= found["ci_high_bootstrap"]
        counts += found["p_randomisation"] <= ALPHA, is_covered
    return counts[0] / sweeps, counts[1] / sweeps


def filtered_sweep(
    rng: np.random.Generator, draws: int, correlation: float | None, effect: float
) -> Sample:
    """Each draw has both arms, and a filter takes 10% of one and 30% of the other."""
    kept = rng.random((2, draws)) > [[0.1], [0.3]]
    arm, draw = np.nonzero(kept)
    outcome = effect * arm + errors(rng, draws, correlation or 0, skewed=False)[kept]
    groups = None if correlation is None else draw
    return Sample(outcome, np.array(_ARMS, dtype=object)[arm], {}, groups, arm * draws + draw)


def predicted_draws(correlation: float | None, effect: float, pilot: int = 20_000) -> int:
    """By `analysis.power`, from a pilot so large that its variances are the true ones."""
    sample = filtered_sweep(np.random.default_rng(0), pilot, correlation, 0)
    runs = pd.DataFrame({"arm": np.repeat(_ARMS, pilot), "draw": np.tile(np.arange(pilot), 2)})
    runs["outcome"] = pd.Series(sample.outcome, index=sample.rows)
    spec = {
        "compare": "arm",
        "outcomes": ["outcome"],
        "pair_by": ["draw"] * bool(sample.groups is not None),
    }
    return int(power(analyze(runs, spec), effect).table["draws"].iloc[0])


def simulated_power(correlation: float | None, effect: float, draws: int, sweeps: int) -> float:
    rng = np.random.default_rng(draws)
    fits = (Fit(filtered_sweep(rng, draws, correlation, effect), _ARMS) for _ in range(sweeps))
    return sum(fit.leading("B").p < ALPHA for fit in fits) / sweeps


def _tables() -> Iterator[str]:
    yield "| Errors | Runs | Design | Rejects | Covers | HC3 rejects | Randomisation | Bootstrap |"
    for skewed in (False, True):
        for quiet, noisy in ((68, 68), (91, 45), (12, 12), (16, 8)):
            for paired in (False, True):
                case = Case(quiet, noisy, paired, skewed)
                shares = (*rates(case, SWEEPS), *resampling_rates(case, RESAMPLED_SWEEPS))
                cells = (
                    "skewed" if skewed else "normal",
                    f"{quiet} + {noisy}",
                    "paired" if paired else "unpaired",
                    *(f"{100 * share:.1f}" for share in shares),
                )
                yield f"| {' | '.join(cells)} |"
    yield "\n| Effect | Pairs correlate at | Runs predicted | Simulated power | Runs saved |"
    for effect in (0.5, 1):
        for correlation in (None, 0.3, 0.7, 0.9):
            draws = predicted_draws(correlation, effect)
            saved = 1 - draws / predicted_draws(None, effect)
            found = simulated_power(correlation, effect, draws, SWEEPS)
            cells = (str(effect), str(correlation or "unpaired"), str(2 * draws), f"{found:.1%}")
            yield f"| {' | '.join(cells)} | {saved:.0%} |"


def main() -> None:
    for line in _tables():
        print(line, flush=True)


if __name__ == "__main__":
    main()
