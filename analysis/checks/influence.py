"""Whether a conclusion rests on a single run."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.effects import MOST_ARMS_CHECKED, TESTED, numbers_of, typed_table
from analysis.estimators.influence import error_ratios, shifts
from analysis.inputs import Inputs
from analysis.regression import ALPHA, Effect, Fit
from analysis.values import label

_COLUMNS = ("outcome", "level", "changes", "trial", "row", *TESTED)
_ALL_REFITTED = 40
_CLOSEST, _MOST_UNUSUAL = 8, 3


def influence_table(inputs: Inputs, fits: Mapping[str, Fit]) -> pd.DataFrame:
    """The numbers are those without the run. The other runs stay, even if the median moves."""
    rows: list[dict[str, Any]] = []
    keys = inputs.factor.keys
    for name, fit in fits.items() if len(inputs.arms) <= MOST_ARMS_CHECKED else ():
        for arm in fit.weights:
            if found := most_influential(fit, arm):
                row, effect = found
                rows.append(
                    {
                        "outcome": name,
                        "level": inputs.levels[arm],
                        "changes": _conclusion(effect) != _conclusion(fit.leading(arm)),
                        "trial": None if keys is None else label(keys.iloc[row]),
                        "row": row + 1,
                        **numbers_of(effect),
                    }
                )
    return typed_table(rows, _COLUMNS)


def most_influential(fit: Fit, arm: str) -> tuple[int, Effect] | None:
    """The row that does most against the conclusion. None if no run can be spared."""
    whole, sample = fit.leading(arm), fit.sample
    without = {}
    for place in () if whole.note else _suspects(fit, arm, whole):
        rest = sample.only(np.arange(len(sample.rows)) != place).without_constant_controls()
        if not (effect := Fit(rest, fit.arms).leading(arm)).note:
            without[int(sample.rows[place])] = effect
    if not without:
        return None

    def threat(item: tuple[int, Effect]) -> tuple[bool, float]:
        effect = item[1]
        changes = _conclusion(effect) != _conclusion(whole)
        return changes, effect.p if _conclusion(whole) else -effect.p

    return max(without.items(), key=threat)


def _conclusion(effect: Effect) -> int:
    return int(np.sign(effect.estimate)) if effect.p < ALPHA else 0


def _suspects(fit: Fit, arm: str, whole: Effect) -> Iterable[int]:
    """Among many runs, those that an approximation puts closest, and those that it may misjudge."""
    if len(fit.residuals) <= _ALL_REFITTED:
        return range(len(fit.residuals))
    moves = shifts(fit.weights[arm], fit.residuals, fit.leverage)
    strength = np.abs(whole.estimate / fit.sd + moves) / error_ratios(moves, fit.sample.clusters)
    closest = np.argsort(strength if _conclusion(whole) else -strength)[:_CLOSEST]
    unusual = [np.argsort(-np.abs(x))[:_MOST_UNUSUAL] for x in (fit.leverage, fit.residuals, moves)]
    return np.unique(np.concatenate([closest, *unusual])).tolist()  # type: ignore[no-any-return]
