"""Whether a conclusion rests on a single run."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Clusters
from analysis.comparison import Comparison
from analysis.comparison.effects import TESTED, numbers_of, result_table
from analysis.comparison.regression import ALPHA, Effect, Fit
from analysis.estimators.least_squares import error_ratios, shifts
from analysis.io.values import label

_COLUMNS = ("outcome", "level", "changes", "trial", "row", *TESTED)
_ALL_REFITTED = 40
_CLOSEST, _MOST_UNUSUAL = 8, 3


def influence_table(comparison: Comparison) -> pd.DataFrame:
    """The numbers are those without the run. The other runs stay, even if the median moves."""
    rows: list[dict[str, Any]] = []
    keys = comparison.factor.keys
    for name, fit in () if comparison.has_many_arms else comparison.fits.items():
        for arm in fit.weights:
            if found := _most_influential(fit, arm, comparison.is_paired):
                row, effect = found
                rows.append(
                    {
                        "outcome": name,
                        "level": comparison.levels[arm],
                        "changes": _conclusion(effect) != _conclusion(fit.leading(arm)),
                        "trial": None if keys is None else label(keys.iloc[row]),
                        "row": row + 1,
                        **numbers_of(effect),
                    }
                )
    return result_table(rows, _COLUMNS)


def _most_influential(fit: Fit, arm: str, is_paired: bool) -> tuple[int, Effect] | None:
    """The row that does most against the conclusion. None if no run can be spared.

    A pair leaves whole: its other run alone would bring back the noise that pairing removes.
    """
    whole, sample = fit.leading(arm), fit.sample
    units = sample.clusters if is_paired else np.arange(len(sample.rows))
    without = {}
    for unit in () if whole.note else _candidates(fit, arm, whole, units):
        if not (effect := fit.refit(sample.only(units != unit)).leading(arm)).note:
            oddest = np.argmax(np.where(units == unit, np.abs(fit.residuals), -1))
            without[int(sample.rows[oddest])] = effect
    if not without:
        return None

    def threat(item: tuple[int, Effect]) -> tuple[bool, float]:
        effect = item[1]
        changes = _conclusion(effect) != _conclusion(whole)
        return changes, effect.p if _conclusion(whole) else -effect.p

    return max(without.items(), key=threat)


def _conclusion(effect: Effect) -> int:
    return int(np.sign(effect.estimate)) if effect.p < ALPHA else 0


def _candidates(fit: Fit, arm: str, whole: Effect, units: Clusters) -> list[int]:
    """Among many, those that an approximation puts closest, and those that it may misjudge."""
    firsts = np.unique(units, return_index=True)[1]
    if len(firsts) <= _ALL_REFITTED:
        return list(range(len(firsts)))
    each = shifts(fit.weights[arm], fit.residuals, fit.leverage)
    moves, *others = (np.bincount(units, x) for x in (each, fit.leverage, fit.residuals**2))
    ratios = error_ratios(np.asarray(moves, dtype=np.float64), fit.sample.clusters[firsts])
    strength = np.abs(whole.estimate / fit.sd + moves) / ratios
    closest = np.argsort(strength if _conclusion(whole) else -strength)[:_CLOSEST]
    unusual = [np.argsort(-np.abs(x))[:_MOST_UNUSUAL] for x in (moves, *others)]
    return sorted(set(np.concatenate([closest, *unusual]).tolist()))
