"""What a reader must know of a sweep that was stopped early, or extended after a look."""

from collections.abc import Iterator

import numpy as np
import scipy

from analysis.comparison import Comparison
from analysis.comparison.interim_effects import verdict
from analysis.comparison.regression import ALPHA
from analysis.io.values import label
from analysis.runs.columns import read_column
from analysis.spec import StoppingRule
from analysis.wording import counted, listed

_SKEWED = 1
_FEWEST_FOR_SKEW = 8
_WITHOUT_GOAL: dict[str | None, str] = {"better": "higher", "worse": "lower"}
_CLAIMS = {
    "better": "better than",
    "worse": "worse than",
    "higher": "higher than",
    "lower": "lower than",
    "equivalent": "equivalent to",
    None: "not clearly different from",
}


def stopping_notes(comparison: Comparison) -> Iterator[str]:
    if not (rule := comparison.design.stop):
        return
    if not rule.reason:
        yield "The stopping rule has not decided yet." + (
            f" This is a look at the first {counted(rule.taken[-1], 'draw')} of at most "
            f"{max(rule.planned):,}, so the interval of {rule.outcome} is a repeated one."
            if rule.taken
            else ""
        )
        return
    draws, most, name = rule.taken[-1], max(rule.planned), comparison.stopped_on
    goal = comparison.spec.outcomes[name].goal if name else None

    def word(reason: str | None) -> str | None:
        """A sweep that was stored without a goal took higher for better."""
        return _WITHOUT_GOAL.get(reason, reason) if name and not goal else reason

    look = f"look {rule.planned.index(draws) + 1} of {len(rule.planned)}"
    yield (
        f"The stopping rule ended the sweep as {word(rule.reason)} at {look}, after {draws:,} "
        f"of at most {counted(most, 'draw')}.{_saving(comparison, rule)}"
    )
    if not name:
        return
    if comparison.decision(name) != rule.reason:
        yield "That was by the sweep's own analysis. This one differs, and would not have ended so."
    arm_name = comparison.arm_name
    baseline = arm_name(comparison.arms[0])
    claims = [
        f"{arm_name(arm)} has no estimate"
        if effect.note
        else f"{arm_name(arm)} is {_CLAIMS[word(verdict(effect, rule.margin, goal))]} {baseline}"
        for arm, effect in comparison.effects[name].items()
    ]
    margin = f" Within ± {label(rule.margin)} counts as equivalent." if rule.margin else ""
    way = f", where {'lower' if goal == 'minimize' else 'higher'} is better" * bool(goal)
    yield (
        f"On {name}, {listed(claims)}{way}."
        f"{margin} Its interval and p are the repeated ones, which allow for the looks."
    )


def _saving(comparison: Comparison, rule: StoppingRule) -> str:
    later = ~comparison.planned & (read_column(comparison.runs, "draw").numbers >= rule.taken[-1])
    status = comparison.origin.status[later & ~comparison.searched.planned]
    saved, extra = int((status == "pending").sum()), int((status == "finished").sum())
    hours = saved * (comparison.design.seconds_per_run or 0) / 3600
    time = f", or about {hours:,.1f} hours of trials" * (hours >= 0.1)
    return f" That saved {counted(saved, 'run')}{time}." * bool(saved) + (
        f" The analysis leaves out {counted(extra, 'later run')} that had finished." * bool(extra)
    )


def stopping_warnings(comparison: Comparison) -> Iterator[str]:
    rule, extended_from = comparison.design.stop, comparison.design.extended_from
    if rule and rule.reason and len(rule.planned) > 1:
        is_early = rule.shares[-1] < 1 and rule.reason != "equivalent"
        which = f"Only the p-value of {name}" if (name := comparison.stopped_on) else "No p-value"
        yield (
            "An estimate at an early stop tends to be too large. " * is_early
            + f"{which} is adjusted for stopping. The checks and subgroups are not."
        )
    if extended_from:
        yield (
            f"The sweep was extended from {counted(extended_from, 'run')} after an analysis. If "
            "its results decided that, the p-values are too small: go by the anytime-valid "
            "intervals, which hold however often one looks."
        )
    relying = list(comparison.fits) if extended_from else [*filter(None, [comparison.stopped_on])]
    if skewed := [name for name in relying if _is_skewed(comparison, name)]:
        yield (
            f"The differences in {listed(skewed)} are skewed, so an interval that allows for "
            "several looks misses more often than 1 time in 20."
        )


def _is_skewed(comparison: Comparison, name: str) -> bool:
    """Clearly and much, in what each pair or run adds to the error of an effect."""
    fit = comparison.fits[name]
    for weights in fit.weights.values():
        bearing = np.abs(weights) > 1e-9 * np.abs(weights).max()
        clusters = np.unique(fit.sample.clusters[bearing], return_inverse=True)[1]
        errors = np.bincount(clusters, (weights * fit.residuals)[bearing])
        is_testable = len(errors) >= _FEWEST_FOR_SKEW and np.ptp(errors) > 1e-9
        if (
            is_testable
            and abs(scipy.stats.skew(errors)) > _SKEWED
            and scipy.stats.skewtest(errors).pvalue < ALPHA
        ):
            return True
    return False
