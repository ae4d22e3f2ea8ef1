"""Each effect under the other choices that an analyst could as well have made."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Mask
from analysis.comparison import Comparison, selection
from analysis.comparison.effects import TESTED, numbers_of, result_table
from analysis.comparison.regression import Fit
from analysis.comparison.selection import Range, Selection
from analysis.io.values import label

_COLUMNS = ("outcome", "level", "keep", "controls", "median_split", "as_written", "n", *TESTED)
_TIGHTER_BY = 0.1
_WHOLE_PAIRS = "whole pairs only"


def specification_table(comparison: Comparison) -> pd.DataFrame:
    """Choices that give the same runs and the same model count once."""
    rows: list[dict[str, Any]] = []
    if not comparison.has_many_arms:
        filters = dict(_filters(comparison))
        for name, fit in comparison.fits.items():
            found = list(_analyses(comparison, name, fit, filters)) if fit.weights else []
            rows += [row for arm in fit.weights for each, row in found if each == arm]
    return result_table(rows, _COLUMNS)


def _analyses(
    comparison: Comparison, name: str, written: Fit, filters: Mapping[str, Selection]
) -> Iterator[tuple[str, dict[str, Any]]]:
    asked = comparison.spec.outcomes[name]
    seen: set[tuple[bool, bytes]] = set()
    choices = itertools.product(
        dict.fromkeys([asked.above_median, None]),
        [asked.controls, []] if asked.controls else [[]],
        [*filters.items(), *[(_WHOLE_PAIRS, comparison.kept)] * comparison.is_paired],
    )
    for split, controls, (keep, kept) in choices:
        outcome = asked.model_copy(update={"controls": controls, "above_median": split})
        used = comparison.select(name, outcome, kept).kept
        if keep is _WHOLE_PAIRS:
            used = _in_whole_pairs(comparison, used)
        if (key := (bool(controls), used.tobytes())) in seen:
            continue
        fit = written.refit(comparison.sample(name, outcome, used)) if seen else written
        shared = {
            "outcome": name,
            "keep": keep,
            "controls": bool(controls),
            "median_split": split is not None,
            "as_written": not seen,
            "n": len(fit.sample.outcome),
        }
        seen.add(key)
        for arm in written.weights:
            if not (effect := fit.leading(arm)).note:
                yield arm, {**shared, "level": comparison.levels[arm], **numbers_of(effect)}


def _in_whole_pairs(comparison: Comparison, used: Mask) -> Mask:
    assert comparison.pairing is not None
    groups, arm = comparison.pairing.groups, comparison.factor.labels
    has_arm = [np.isin(groups, groups[used & (arm == each)]) for each in set(arm[used])]
    return np.asarray(np.all([used, *has_arm], axis=0))


def _filters(comparison: Comparison) -> Iterator[tuple[str, Selection]]:
    """As written, without ranges, and then with the bounds of one range at a time moved."""
    written = comparison.ranges
    # A range such as [3, 3] picks a value, and so says which runs the question is about.
    fixed = {name: (low, high) for name, (low, high) in written.items() if low == high}
    variants = [written, fixed]
    for name, (low, high) in written.items():
        if name not in fixed:
            values = comparison.columns[name].numbers[comparison.kept.kept]
            values = values[np.isfinite(values)]
            highs = [-bound for bound in _lower_bounds(-high, -values)]
            moved = itertools.product(_lower_bounds(low, values), highs)
            variants += [{**written, name: bounds} for bounds in moved]
    for ranges in variants:
        text = "; ".join(filter(None, (_described(*item) for item in ranges.items())))
        yield text or "no filter", selection.within(comparison.eligible, comparison.columns, ranges)


def _lower_bounds(bound: float, values: Floats) -> list[float]:
    """As written, open, and moved in to a round number past about a tenth of the kept runs."""
    if math.isinf(bound) or not len(values):
        return [bound]
    tighter = float(np.quantile(values, _TIGHTER_BY, method="higher"))
    if spread := float(np.ptp(values / 2)):
        tighter = round(tighter, 1 - math.floor(math.log10(spread)))
    return [bound, -math.inf, max(tighter, bound)]


def _described(name: str, bounds: Range) -> str:
    low, high = bounds
    if math.isinf(low) and math.isinf(high) and low < high:
        return ""
    lower, upper = f"{label(low)} ≤ " * (low > -math.inf), f" ≤ {label(high)}" * (high < math.inf)
    return f"{lower}{name}{upper}"
