"""Whether an effect depends on another column: a fit for each value, and an interaction test."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from analysis.arrays import Mask
from analysis.comparison import Comparison
from analysis.comparison.effects import TESTED, numbers_of, result_table
from analysis.comparison.levels import value_groups
from analysis.comparison.lost_runs import allowing_for
from analysis.comparison.pairing import group_numbers
from analysis.comparison.regression import FLAT, Effect, Fit
from analysis.estimators.clustered import Cr2, hotelling_test
from analysis.estimators.multiplicity import holm

_COLUMNS = ("outcome", "level", "by", "value", "n", *TESTED, "note", "p_interaction")


def subgroup_table(comparison: Comparison) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for by in comparison.spec.by:
        groups = value_groups(comparison.columns[by], comparison.kept.kept)
        labels = group_numbers([comparison.columns[by].labels])
        for name, whole in comparison.fits.items():
            samples = {v: whole.sample.only(runs[whole.sample.rows]) for v, runs in groups.items()}
            parts = {value: whole.refit(sample) for value, sample in samples.items()}
            for arm in whole.weights:
                shared = {"outcome": name, "level": comparison.levels[arm], "by": by}
                shared["p_interaction"] = interaction_p(list(parts.values()), arm)
                for value, part in parts.items():
                    effect = _effect(
                        comparison, name, arm, part, np.isin(labels, labels[groups[value]])
                    )
                    rows.append(
                        {**shared, "value": value, "n": len(part.sample.rows), **numbers_of(effect)}
                    )
    table = result_table(rows, _COLUMNS)
    is_first = ~table[["outcome", "level", "by"]].astype(str).duplicated()
    adjusted = holm(table["p_interaction"][is_first])
    return table.assign(p_interaction_holm=adjusted[is_first.cumsum().to_numpy(dtype=int) - 1])


def _effect(comparison: Comparison, name: str, arm: str, part: Fit, runs: Mask) -> Effect:
    losers = set(comparison.factor.labels[comparison.lost[name] & runs])
    cases = (
        (goal, fit.refit(fit.sample.only(runs[fit.sample.rows])).leading(arm))
        for goal, fit in comparison.worst_cases[name].items()
    )
    return allowing_for(part.leading(arm), cases, (arm in losers, comparison.arms[0] in losers))


def interaction_p(parts: Sequence[Fit], arm: str) -> float:
    """That `arm` has the same effect in all parts that can estimate it.

    Side by side, the parts are one regression in which every term interacts with the value.
    Where the outcome is flat, as at a ceiling, the effect is exactly 0, and so must the others be.
    """
    fits = [fit for fit in parts if arm in fit.weights and not fit.cr2(arm).note]
    has_flat_part = any(fit.hc3(arm).note == FLAT for fit in parts)
    if len(fits) + has_flat_part < 2:
        return math.nan
    unit = max(fit.sd for fit in fits)
    estimates = np.array([fit.weights[arm] @ fit.scaled * (fit.sd / unit) for fit in fits])
    residuals = np.concatenate([fit.residuals * (fit.sd / unit) for fit in fits])
    groups = [fit.sample.rows if fit.sample.groups is None else fit.sample.groups for fit in fits]
    errors = Cr2(
        scipy.linalg.block_diag(*(fit.basis for fit in fits)),
        np.unique(np.concatenate(groups), return_inverse=True)[1],
    )
    each = np.eye(len(fits))
    differences = each if has_flat_part else np.diff(each, axis=1)  # [fits, contrasts]
    weights = scipy.linalg.block_diag(*(fit.weights[arm][:, None] for fit in fits)) @ differences
    covariance, df = errors.covariance(weights, residuals), errors.degrees_of_freedom(weights)
    if not df > len(covariance) - 1 or np.linalg.matrix_rank(covariance) < len(covariance):
        return math.nan
    return hotelling_test(estimates @ differences, covariance * fits[0].sample.inflation, df)[2]
