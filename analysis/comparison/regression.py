"""Least squares with robust errors, which gives a reason wherever a number would mean nothing."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from analysis.arrays import Clusters, Floats, Labels, Mask
from analysis.errors import InputError
from analysis.estimators.clustered import Cr2
from analysis.estimators.effect_sizes import ROUNDING, mean_and_sd
from analysis.estimators.least_squares import project, shifts

if TYPE_CHECKING:
    from statsmodels.regression.linear_model import RegressionResults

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
    is_widened: bool = False  # to allow for lost runs


@dataclass(frozen=True, eq=False)
class Sample:
    """The runs of one fit. Every array has an entry for each."""

    outcome: Floats
    arm: Labels
    controls: Mapping[str, NDArray[Any]]  # Floats enter linearly, and labels as categories.
    groups: Clusters | None  # the pair or draw of each run, unless runs are independent
    rows: Clusters  # their places in the table
    inflation: float = 1.0  # of the clustered variance, if the groups share data

    def only(self, runs: Mask) -> "Sample":
        return Sample(
            self.outcome[runs],
            self.arm[runs],
            {name: values[runs] for name, values in self.controls.items()},
            None if self.groups is None else self.groups[runs],
            self.rows[runs],
            self.inflation,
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

    def __init__(self, sample: Sample, arms: Sequence[str], refusal: str = "") -> None:
        """With a `refusal`, no arm has an estimate."""
        self.arms, self._refusal = arms, refusal
        self.weights: dict[str, Floats] = {}
        self._cr2: dict[str, Effect] = {}
        sizes = Counter(sample.arm.tolist())
        self._notes = {arm: _too_few(sizes, arms[0], arm) or refusal for arm in arms[1:]}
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
        moves = shifts(self.weights[arm], self.residuals, self.leverage)
        return self._t_test(arm, float(np.linalg.norm(moves)), self._residual_df)

    def results(self, name: str, factor: str) -> "RegressionResults":
        """statsmodels' same fit, in the table's own units, and with its terms named."""
        from statsmodels.regression.linear_model import OLS  # which loads slowly

        if not self.weights:
            notes = dict.fromkeys(self._notes.values()) or ["there is one arm only"]
            raise InputError(f"{name} cannot be fitted: {'; '.join(notes)}.")
        arms = [(f"{factor}[{arm}]", self.sample.arm == arm) for arm in self._terms]
        names, columns = zip(
            ("const", self.design[:, 0]), *arms, *_controls(self.sample), strict=True
        )
        terms = pd.DataFrame(np.column_stack(columns), columns=names)
        fit = OLS(pd.Series(self.sample.outcome, name=name), terms).fit(cov_type="HC3", use_t=True)
        if fit.df_resid != self._residual_df:  # it has taken a small column for rounding error
            raise InputError(f"the controls of {name} differ too much in size. Rescale them.")
        return fit

    def cr2(self, arm: str) -> Effect:
        """Errors clustered by the sample's groups, with Satterthwaite's degrees of freedom."""
        if arm not in self._cr2:
            self._cr2[arm] = self._by_cluster(arm) if arm in self.weights else self.hc3(arm)
        return self._cr2[arm]

    def _by_cluster(self, arm: str) -> Effect:
        weights = self.weights[arm][:, None]
        variance = self._clustered.covariance(weights, self.residuals)[0, 0]
        error = math.sqrt(variance * self.sample.inflation)
        df = self._clustered.degrees_of_freedom(weights)
        if math.isnan(df):
            return Effect(note="too few pairs or draws bear on the effect")
        if error <= self._noise * np.linalg.norm(weights):
            return Effect(note="the difference is the same in every pair")
        return self._t_test(arm, error, df)

    def leading(self, arm: str) -> Effect:
        """By the test that fits the design, or by HC3 where that has no answer."""
        if self.sample.groups is None or (effect := self.cr2(arm)).note:
            return self.hc3(arm)
        return effect

    def refit(self, sample: Sample) -> "Fit":
        """On other runs, among which a control that does not vary is held equal already."""
        varying = {name: v for name, v in sample.controls.items() if (v != v[:1]).any()}
        return Fit(replace(sample, controls=varying), self.arms, self._refusal)

    @property
    def _residual_df(self) -> int:
        return len(self.design) - len(self.design.T)

    @cached_property
    def _clustered(self) -> Cr2:
        return Cr2(self.basis, self.sample.clusters)

    def _solve(self, fitted: Sequence[str]) -> None:
        self.design = _design(self.sample, fitted)
        self._terms = {arm: at for at, arm in enumerate(fitted, 1)}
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

    def _t_test(self, arm: str, error: float, df: float) -> Effect:
        """In the outcome's own units, from an `error` in those of `scaled`."""
        estimate = float(self.weights[arm] @ self.scaled)
        margin = float(special.stdtrit(df, 1 - ALPHA / 2)) * error
        p = float(2 * special.stdtr(df, -abs(estimate) / error))
        scaled = estimate, error, estimate - margin, estimate + margin
        estimate, se, low, high = numbers = [x * self.sd for x in scaled]
        if not all(map(math.isfinite, numbers)):
            return Effect(note="the outcome is too large to compute with")
        return Effect(estimate, se, low, high, p, float(df))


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
    for name, values in _controls(sample):
        columns.append(
            values if values.dtype == bool else _standardised(values, f"the control {name}")[0]
        )
    if runs <= len(columns):
        raise _NoFitError(
            f"{runs} runs are too few to fit {len(columns)} terms and estimate an error"
        )
    return np.column_stack(columns).astype(np.float64)


def _controls(sample: Sample) -> Iterator[tuple[str, NDArray[Any]]]:
    """A number is one term, and each category but the first is one."""
    for name, values in sample.controls.items():
        if values.dtype != object:
            yield name, values
            continue
        sizes = Counter(values.tolist())
        rarest = min(sizes, key=sizes.__getitem__)
        if len(sizes) == 1:
            raise _NoFitError(_CONSTANT.format(f"the control {name}"))
        if sizes[rarest] == 1:
            raise _NoFitError(f"only one run has {name} = {rarest}, which gives it leverage 1")
        yield from ((f"{name}[{each}]", values == each) for each in sorted(sizes)[1:])
