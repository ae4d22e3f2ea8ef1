"""Which parameters move each outcome, by a functional ANOVA and a test of each alone."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from analysis.arrays import Clusters, Floats
from analysis.comparison import Comparison
from analysis.comparison.effects import result_table
from analysis.comparison.levels import value_groups
from analysis.comparison.pairing import draw_numbers
from analysis.comparison.regression import Fit
from analysis.estimators.effect_sizes import shares_below
from analysis.estimators.fanova import main_effects
from analysis.estimators.multiplicity import holm
from analysis.runs.columns import Column

FEWEST_RUNS = 8
_MOST_RUNS = 1000
_MOST_OUTCOMES = 30


def importance_table(comparison: Comparison) -> pd.DataFrame:
    varied = comparison.varying_parameters(with_factor=True)
    columns = [_filled(comparison, column, varied) for column in varied]
    tests = {column.name: _ParameterTest(comparison, column) for column in columns}
    rows = []
    for name, fit in list(comparison.fits.items())[:_MOST_OUTCOMES]:
        rng = np.random.default_rng(comparison.spec.seed)
        chosen = np.sort(rng.permutation(len(fit.sample.rows))[:_MOST_RUNS])
        outcome, runs = fit.sample.outcome[chosen], fit.sample.rows[chosen]
        varying = [column for column in columns if len(set(column.labels[runs])) > 1]
        if len(varying) > 1 and len(runs) >= FEWEST_RUNS and len(np.unique(outcome)) > 1:
            shares = _shares(varying, runs, outcome, int(rng.integers(2**31)))
            adjusted = holm([tests[key].p(fit) for key in shares])
            rows += [
                {"outcome": name, "parameter": key, "importance": share, "p_holm": p}
                for (key, share), p in zip(shares.items(), adjusted, strict=True)
            ]
    return result_table(rows, ["outcome", "parameter", "importance", "p_holm"])


def _filled(comparison: Comparison, column: Column, others: list[Column]) -> Column:
    """Where another parameter leaves this one out, its absence would take the credit for that.

    So those runs get values by lot from the rest.
    """
    kept, absent = comparison.kept.kept, column.labels == ""
    sides = (
        ({*c.labels[kept & absent]}, {*c.labels[kept & ~absent]}) for c in others if c is not column
    )
    is_decided = (
        one.isdisjoint(other) and len(one) < (kept & absent).sum() for one, other in sides
    )
    if column is comparison.factor or not (absent[kept].any() and any(is_decided)):
        return column
    rows = np.arange(len(kept))
    rng = np.random.default_rng(comparison.spec.seed)
    rows[absent] = rng.choice(np.flatnonzero(kept & ~absent), absent.sum())
    return replace(
        column, **{n: vars(column)[n][rows] for n in ("labels", "numbers", "words", "nulls")}
    )


def _shares(columns: list[Column], runs: Clusters, outcome: Floats, seed: int) -> dict[str, float]:
    """On ranks, so that neither a run that diverged nor a logarithmic range decides."""
    inputs = {column.name: _encoded(column, runs) for column in columns}
    names = sorted(inputs)
    shares = main_effects([inputs[name] for name in names], _ranks(outcome), seed)
    order = [] if shares is None else sorted(zip(shares.tolist(), names, strict=True), reverse=True)
    return {name: share for share, name in order}


def _encoded(column: Column, runs: Clusters) -> Floats:
    """[runs, columns]: one for a number, and one for each category."""
    labels, numbers = column.labels[runs], column.numbers[runs]
    if column.words[runs].any():
        return np.asarray(labels[:, None] == np.unique(labels), dtype=np.float64)
    return _ranks(np.where(np.isnan(numbers), -np.inf, numbers))[:, None]


def _ranks(values: Floats) -> Floats:
    return shares_below(values, values)


class _ParameterTest:
    """Whether a parameter moves an outcome at all, since importances add up to 1 even in noise."""

    def __init__(self, comparison: Comparison, column: Column) -> None:
        runs, kept = comparison.runs, comparison.kept.kept
        self._is_compared = column is comparison.factor
        self._numbers = column.numbers
        self._groups = np.full(len(runs), -1)
        for at, members in enumerate(value_groups(column, kept).values()):
            self._groups[members] = at
        # The runs of a draw share their luck, so for a drawn parameter they count as one.
        self._units = np.arange(len(runs), dtype=np.intp)
        if not comparison.design.adaptive and (draws := draw_numbers(runs)) is not None:
            values = set(zip(draws[kept], column.labels[kept], strict=True))
            if len(values) == len({*draws[kept]}):
                self._units = draws

    def p(self, fit: Fit) -> float:
        """The compared factor has the design's own test, so that the report agrees with itself."""
        if self._is_compared:
            found = [fit.leading(arm).p for arm in fit.weights]
        else:
            found = self._on_ranks(fit)
        return float(np.fmin.reduce(holm(found), initial=math.nan))

    def _on_ranks(self, fit: Fit) -> list[float]:
        """An F-test across the values finds any shape, and a correlation a trend in few runs."""
        rows = fit.sample.rows
        _, firsts, unit = np.unique(self._units[rows], return_index=True, return_inverse=True)
        ranks = np.bincount(unit, scipy.stats.rankdata(fit.sample.outcome)) / np.bincount(unit)
        groups, numbers = self._groups[rows[firsts]], self._numbers[rows[firsts]]
        found: list[float] = []
        if not np.ptp(ranks):
            return found
        if 1 < len(values := np.unique(groups)) < len(ranks):
            found.append(scipy.stats.f_oneway(*(ranks[groups == value] for value in values)).pvalue)
        if not np.isnan(numbers).any() and len(np.unique(numbers)) > 2:
            found.append(scipy.stats.spearmanr(numbers, ranks).pvalue)
        return found
