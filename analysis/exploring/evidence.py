"""Whether a parameter moves an outcome at all, since importances add up to 1 even in noise."""

import math

import numpy as np
from scipy import stats

from analysis.comparing.bins import value_groups
from analysis.comparing.inputs import Inputs
from analysis.comparing.pairing import draw_columns, group_numbers
from analysis.comparing.regression import Fit
from analysis.estimators.multiplicity import holm
from analysis.runs.columns import Column, read_column


class Evidence:
    """The test of one parameter, for any outcome."""

    def __init__(self, inputs: Inputs, column: Column) -> None:
        runs, kept = inputs.runs, inputs.kept.kept
        self._is_compared = column is inputs.factor
        self._numbers = column.numbers
        self._groups = np.full(len(runs), -1)
        for at, members in enumerate(value_groups(column, kept).values()):
            self._groups[members] = at
        # The runs of a draw share their luck, so for a drawn parameter they count as one.
        self._units = np.arange(len(runs), dtype=np.intp)
        if not inputs.design.adaptive and (names := draw_columns(runs)):
            draws = group_numbers([read_column(runs, name).labels for name in names])
            if len(set(zip(draws[kept], column.labels[kept], strict=True))) == len({*draws[kept]}):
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
        ranks = np.bincount(unit, stats.rankdata(fit.sample.outcome)) / np.bincount(unit)
        groups, numbers = self._groups[rows[firsts]], self._numbers[rows[firsts]]
        found: list[float] = []
        if not np.ptp(ranks):
            return found
        if 1 < len(values := np.unique(groups)) < len(ranks):
            found.append(stats.f_oneway(*(ranks[groups == value] for value in values)).pvalue)
        if not np.isnan(numbers).any() and len(np.unique(numbers)) > 2:
            found.append(stats.spearmanr(numbers, ranks).pvalue)
        return found
