"""From runs to an interval, and from an interval to a verdict."""

from dataclasses import dataclass
from enum import StrEnum

import pandas as pd
from scipy import stats


class Verdict(StrEnum):
    AGREES = "Agrees"
    DISAGREES = "Disagrees"
    TOO_FEW = "Too few runs"


@dataclass(frozen=True)
class Interval:
    """An estimate, and its 95% interval."""

    estimate: float
    low: float
    high: float

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high


def mean_interval(values: "pd.Series[float]") -> Interval:
    found = values.dropna()
    reach = stats.t.ppf(0.975, len(found) - 1) * found.sem()
    return Interval(found.mean(), found.mean() - reach, found.mean() + reach)


def share_interval(hits: int, total: int) -> Interval:
    return Interval(hits / total, *stats.binomtest(hits, total).proportion_ci(method="exact"))


def judge_difference(ours: Interval, theirs: float, null: float = 0.0) -> Verdict:
    """The claim is that a quantity lies on the same side of `null` as the paper's value does."""
    if null in ours:
        return Verdict.TOO_FEW if theirs in ours else Verdict.DISAGREES
    return Verdict.AGREES if (ours.estimate > null) == (theirs > null) else Verdict.DISAGREES


def judge_likeness(ours: Interval, margin: float) -> Verdict:
    """The claim is that a difference is within `margin` of zero."""
    if -margin <= ours.low and ours.high <= margin:
        return Verdict.AGREES
    return Verdict.DISAGREES if ours.high < -margin or margin < ours.low else Verdict.TOO_FEW
