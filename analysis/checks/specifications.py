"""Each effect under the other choices that an analyst could as well have made."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Mask
from analysis.comparing import selection
from analysis.comparing.inputs import MOST_ARMS_CHECKED, Inputs
from analysis.comparing.regression import Fit
from analysis.comparing.rows import TESTED, numbers_of, result_table
from analysis.comparing.selection import Range, Selection
from analysis.runs.values import label

_COLUMNS = ("outcome", "level", "keep", "controls", "median_split", "as_written", "n", *TESTED)
_TIGHTER_BY = 0.1
_WHOLE_PAIRS = "whole pairs only"


def specification_table(inputs: Inputs, fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Choices that give the same runs and the same model count once."""
    rows: list[dict[str, Any]] = []
    if len(inputs.arms) <= MOST_ARMS_CHECKED:
        filters = dict(_filters(inputs))
        for name, fit in fits.items():
            found = list(_analyses(inputs, name, fit, filters)) if fit.weights else []
            rows += [row for arm in fit.weights for each, row in found if each == arm]
    return result_table(rows, _COLUMNS)


def _analyses(
    inputs: Inputs, name: str, written: Fit, filters: Mapping[str, Selection]
) -> Iterator[tuple[str, dict[str, Any]]]:
    asked = inputs.spec.outcomes[name]
    seen: set[tuple[bool, bytes]] = set()
    choices = itertools.product(
        dict.fromkeys([asked.above_median, None]),
        [asked.controls, []] if asked.controls else [[]],
        [*filters.items(), *[(_WHOLE_PAIRS, inputs.kept)] * inputs.is_paired],
    )
    for split, controls, (keep, kept) in choices:
        outcome = asked.model_copy(update={"controls": controls, "above_median": split})
        used = inputs.usable(name, outcome, kept).kept
        if keep is _WHOLE_PAIRS:
            used = _in_whole_pairs(inputs, used)
        if (key := (bool(controls), used.tobytes())) in seen:
            continue
        fit = written
        if seen:
            fit = Fit(inputs.sample(name, outcome, used).without_constant_controls(), inputs.arms)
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
                yield arm, {**shared, "level": inputs.levels[arm], **numbers_of(effect)}


def _in_whole_pairs(inputs: Inputs, used: Mask) -> Mask:
    assert inputs.pairing is not None
    groups, arm = inputs.pairing.groups, inputs.factor.labels
    return np.asarray(
        np.all(
            [used, *(np.isin(groups, groups[used & (arm == a)]) for a in set(arm[used]))], axis=0
        )
    )


def _filters(inputs: Inputs) -> Iterator[tuple[str, Selection]]:
    """As written, without ranges, and then with the bounds of one range at a time moved."""
    written = inputs.ranges
    # A range such as [3, 3] picks a value, and so says which runs the question is about.
    fixed = {name: (low, high) for name, (low, high) in written.items() if low == high}
    variants = [written, fixed]
    for name, (low, high) in written.items():
        if name not in fixed:
            values = inputs.columns[name].numbers[inputs.kept.kept]
            values = values[np.isfinite(values)]
            highs = [-bound for bound in _lower_bounds(-high, -values)]
            moved = itertools.product(_lower_bounds(low, values), highs)
            variants += [{**written, name: bounds} for bounds in moved]
    for ranges in variants:
        text = "; ".join(filter(None, (_described(*item) for item in ranges.items())))
        yield text or "no filter", selection.within(inputs.eligible, inputs.columns, ranges)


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
