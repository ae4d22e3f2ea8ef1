"""OLS with HC3 errors and t-tests, which gives a reason wherever a number would mean nothing."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from statsmodels.regression.linear_model import OLS

from analysis.columns import Floats, Labels

_ROUNDING = 16 * np.finfo(np.float64).eps
# On standardised columns, anything smaller is rounding error of the fit.
_NEGLIGIBLE = 1e-10
_COLLINEAR = 1e-7


@dataclass(frozen=True)
class Effect:
    """An arm's difference from the baseline, with its 95% interval, or why there is none."""

    estimate: float = math.nan
    se: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    note: str = ""


class _NoFitError(Exception):
    """The data cannot support the fit. The message says why."""


def hc3_effects(
    outcome: Floats, arm: Labels, sizes: Mapping[str, int], controls: Mapping[str, NDArray[Any]]
) -> dict[str, Effect]:
    """The effect of each arm against the baseline, from one fit.

    `sizes` has the number of runs in each arm, baseline first.
    A control of floats enters linearly, and one of labels as an indicator for each category.
    """
    baseline, *others = sizes
    effects = {}
    for other in others:
        thin = [_thin(name, sizes[name]) for name in (baseline, other) if sizes[name] < 2]
        if thin:
            note = f"{' and '.join(thin)}; each arm needs at least 2"
            effects[other] = Effect(note=note if len(arm) else "no run is left to compare")
    fitted = [other for other in others if other not in effects]
    if fitted:
        try:
            found = _fit(outcome, _design(arm, fitted, controls), len(fitted))
        except _NoFitError as error:
            found = [Effect(note=str(error))] * len(fitted)
        effects.update(zip(fitted, found, strict=True))
    return {other: effects[other] for other in others}


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """With the sample's n − 1, and NaN where there are too few values. Squares do not overflow."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else math.nan), math.nan
    size = float(np.abs(values).max())
    if not size or np.ptp(values / size) <= _ROUNDING:
        return float(values[0]), 0.0
    unit = math.ldexp(0.5, math.frexp(size)[1])  # a power of two divides exactly
    return float(np.mean(values / unit)) * unit, float(np.std(values / unit, ddof=1)) * unit


def _thin(arm: str, size: int) -> str:
    return f"{arm} has {'only 1 run' if size else 'no run'}"


def _standardised(values: Floats, name: str) -> tuple[Floats, float]:
    """Makes the fit and its tolerances independent of units."""
    mean, sd = mean_and_sd(values)
    if sd == 0:
        raise _NoFitError(f"{name} is the same in every run")
    if not math.isfinite(sd * 4):
        raise _NoFitError(f"{name} is too large to compute with")
    return (values / 2 - mean / 2) / sd * 2, sd


def _design(arm: Labels, fitted: Sequence[str], controls: Mapping[str, NDArray[Any]]) -> Floats:
    """Columns: the intercept, the arms, the controls. A formula would run names as code."""
    columns = [np.ones(len(arm)), *(arm == name for name in fitted)]
    for name, values in controls.items():
        if values.dtype != object:
            columns.append(_standardised(values, f"the control {name}")[0])
            continue
        sizes = Counter(values)
        rarest = min(sizes, key=sizes.__getitem__)
        if len(sizes) == 1:
            raise _NoFitError(f"the control {name} is the same in every run")
        if sizes[rarest] == 1:
            raise _NoFitError(f"only one run has {name} = {rarest}, which gives it leverage 1")
        columns.extend(values == category for category in sorted(sizes)[1:])
    design = np.column_stack(columns).astype(np.float64)
    runs, terms = design.shape
    if runs <= terms:
        raise _NoFitError(f"{runs} runs are too few to fit {terms} terms and estimate an error")
    basis, singular, _ = np.linalg.svd(design, full_matrices=False)
    if singular[-1] < _COLLINEAR * singular[0]:
        raise _NoFitError("the controls are collinear with each other or with the arms")
    # statsmodels would divide 0 by 0 here and return a finite error with no warning.
    if (basis**2).sum(axis=1).max() > 1 - _COLLINEAR:
        raise _NoFitError("one run has leverage 1: it alone decides a control's coefficient")
    return design


def _fit(outcome: Floats, design: Floats, count: int) -> list[Effect]:
    scaled, sd = _standardised(outcome, "the outcome")
    noise = max(_NEGLIGIBLE, _ROUNDING * float(np.abs(outcome).max()) / sd)
    fit = OLS(scaled, design).fit(cov_type="HC3", use_t=True)
    intervals = fit.conf_int(alpha=0.05)
    effects = []
    for term in range(1, count + 1):
        # Judged by the runs that bear on this effect, since another arm's noise says nothing of it.
        weights = fit.model.pinv_wexog[term]
        numbers = [float(x) * sd for x in (fit.params[term], fit.bse[term], *intervals[term])]
        if np.linalg.norm(weights * fit.resid) <= noise * np.linalg.norm(weights):
            effects.append(Effect(note="the fit is perfect, so there is no error to estimate"))
        elif not all(map(math.isfinite, numbers)):
            effects.append(Effect(note="the outcome is too large to compute with"))
        else:
            estimate, se, low, high = numbers
            effects.append(Effect(estimate, se, low, high, float(fit.pvalues[term])))
    return effects
