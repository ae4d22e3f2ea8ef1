"""Least squares with robust errors, which gives a reason wherever a number would mean nothing."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analysis.arrays import Clusters, Floats, Labels, Mask
from analysis.estimators.clustered import Cr2
from analysis.estimators.effect_sizes import ROUNDING, mean_and_sd
from analysis.estimators.least_squares import hc3_error, project

ALPHA = 0.05
_CONSTANT = "{} is the same in every run"
FLAT = _CONSTANT.format("the outcome")
# On standardised columns, anything smaller is rounding error of the fit.
_NEGLIGIBLE = 1e-10
_FULL_LEVERAGE = 1 - 1e-7


@dataclass(frozen=True)
class Effect:
    """An arm's difference from the baseline, with its 95% interval, or why there is none."""

    estimate: float = math.nan
    se: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    df: float = math.nan
    note: str = ""


@dataclass(frozen=True, eq=False)
class Sample:
    """The runs of one fit. Every array has an entry for each."""

    outcome: Floats
    arm: Labels
    controls: Mapping[str, NDArray[Any]]  # Floats enter linearly, and labels as categories.
    groups: Clusters | None  # the pair or draw of each run, unless runs are independent
    rows: Clusters  # their places in the table

    def only(self, runs: Mask) -> "Sample":
        return Sample(
            self.outcome[runs],
            self.arm[runs],
            {name: values[runs] for name, values in self.controls.items()},
            None if self.groups is None else self.groups[runs],
            self.rows[runs],
        )

    @cached_property
    def clusters(self) -> Clusters:
        """Numbered from 0 without gaps. An independent run is a cluster of its own."""
        if self.groups is None:
            return np.arange(len(self.outcome))
        return np.unique(self.groups, return_inverse=True)[1]


class _NoFitError(Exception):
    """The data cannot support the fit. The message says why."""


class Fit:
    """One regression of the outcome on all arms and the controls. `arms` starts with the baseline.

    Attributes:
        sample: The runs used. An arm's only run is not, since its leverage of 1 spoils all errors.
        weights: For each arm that has an estimate, what `scaled` is multiplied by to give it.
        scaled: The outcome in units of `sd`, as `residuals` are too.
        basis: [n, k], an orthonormal basis of `design`.
    """

    def __init__(self, sample: Sample, arms: Sequence[str]) -> None:
        self.arms = arms
        self.weights: dict[str, Floats] = {}
        self._cr2: dict[str, Effect] = {}
        sizes = Counter(sample.arm.tolist())
        self._notes = {arm: _too_few(sizes, arms[0], arm) for arm in arms[1:]}
        fitted = [arm for arm, note in self._notes.items() if not note]
        if fitted and 1 in sizes.values():
            sample = sample.only(np.array([sizes[arm] > 1 for arm in sample.arm]))
        self.sample = sample
        try:
            if fitted:
                self._solve(fitted)
        except _NoFitError as error:
            self._notes |= dict.fromkeys(fitted, str(error))

    def hc3(self, arm: str) -> Effect:
        """With the runs taken as independent."""
        if arm not in self.weights:
            return Effect(note=self._notes[arm])
        error = hc3_error(self.weights[arm], self.residuals, self.leverage)
        return self._effect(arm, error, len(self.basis) - self.basis.shape[1])

    def cr2(self, arm: str) -> Effect:
        """Errors clustered by the sample's groups, with Satterthwaite's degrees of freedom."""
        if arm not in self._cr2:
            self._cr2[arm] = self._by_cluster(arm) if arm in self.weights else self.hc3(arm)
        return self._cr2[arm]

    def _by_cluster(self, arm: str) -> Effect:
        weights = self.weights[arm][:, None]
        error = math.sqrt(self._clustered.covariance(weights, self.residuals)[0, 0])
        df = self._clustered.degrees_of_freedom(weights)
        if math.isnan(df):
            return Effect(note="too few pairs or draws bear on the effect")
        if error <= self._noise * np.linalg.norm(weights):
            return Effect(note="the difference is the same in every pair")
        return self._effect(arm, error, df)

    def leading(self, arm: str) -> Effect:
        """By the test that fits the design, or by HC3 where that has no answer."""
        if self.sample.groups is None or (effect := self.cr2(arm)).note:
            return self.hc3(arm)
        return effect

    def refit(self, sample: Sample) -> "Fit":
        """On other runs, among which a control that does not vary is held equal already."""
        varying = {name: v for name, v in sample.controls.items() if (v != v[:1]).any()}
        return Fit(replace(sample, controls=varying), self.arms)

    @cached_property
    def _clustered(self) -> Cr2:
        return Cr2(self.basis, self.sample.clusters)

    def _solve(self, fitted: Sequence[str]) -> None:
        self.design = _design(self.sample, fitted)
        if (projection := project(self.design)) is None:
            raise _NoFitError("the controls are collinear with each other or with the arms")
        self.basis, self.leverage = projection.basis, projection.leverage
        if self.leverage.max() > _FULL_LEVERAGE:
            raise _NoFitError("one run has leverage 1: it alone decides a control's coefficient")
        self.scaled, self.sd = _standardised(self.sample.outcome, "the outcome")
        self.residuals = projection.residuals(self.scaled)
        self._noise = max(_NEGLIGIBLE, ROUNDING * np.abs(self.sample.outcome).max() / self.sd)
        for arm, weights in zip(fitted, projection.weights.T[1:], strict=False):
            # Judged by the runs that bear on this effect: another arm's noise says nothing of it.
            if np.linalg.norm(weights * self.residuals) <= self._noise * np.linalg.norm(weights):
                self._notes[arm] = "the fit is perfect, so there is no error to estimate"
            else:
                self.weights[arm] = weights

    def _effect(self, arm: str, error: float, df: float) -> Effect:
        estimate = float(self.weights[arm] @ self.scaled)
        margin = float(special.stdtrit(df, 1 - ALPHA / 2)) * error
        numbers = [x * self.sd for x in (estimate, error, estimate - margin, estimate + margin)]
        if not all(map(math.isfinite, numbers)):
            return Effect(note="the outcome is too large to compute with")
        p = 2 * float(special.stdtr(df, -abs(estimate) / error))
        estimate, se, low, high = numbers
        return Effect(estimate, se, low, high, p, df)


def _too_few(sizes: Counter[str], *arms: str) -> str:
    if not sizes:
        return "no run is left to compare"
    thin = [
        f"{arm} has {'only 1 run' if sizes[arm] else 'no run'}" for arm in arms if sizes[arm] < 2
    ]
    return f"{' and '.join(thin)}; each arm needs at least 2" if thin else ""


def _standardised(values: Floats, name: str) -> tuple[Floats, float]:
    """Makes the fit and its tolerances independent of units."""
    mean, sd = mean_and_sd(values)
    if sd == 0:
        raise _NoFitError(_CONSTANT.format(name))
    if not math.isfinite(sd * 4):
        raise _NoFitError(f"{name} is too large to compute with")
    return (values / 2 - mean / 2) / sd * 2, sd


def _design(sample: Sample, fitted: Sequence[str]) -> Floats:
    """Columns: the intercept, the arms, the controls. A formula would run names as code."""
    runs = len(sample.arm)
    columns = [np.ones(runs), *(sample.arm == name for name in fitted)]
    for name, values in sample.controls.items():
        if values.dtype != object:
            columns.append(_standardised(values, f"the control {name}")[0])
            continue
        sizes = Counter(values.tolist())
        rarest = min(sizes, key=sizes.__getitem__)
        if len(sizes) == 1:
            raise _NoFitError(_CONSTANT.format(f"the control {name}"))
        if sizes[rarest] == 1:
            raise _NoFitError(f"only one run has {name} = {rarest}, which gives it leverage 1")
        columns.extend(values == category for category in sorted(sizes)[1:])
    if runs <= len(columns):
        raise _NoFitError(
            f"{runs} runs are too few to fit {len(columns)} terms and estimate an error"
        )
    return np.column_stack(columns).astype(np.float64)
