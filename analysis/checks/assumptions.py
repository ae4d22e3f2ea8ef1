"""Signs in a table that its runs were not made as the tests assume."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from analysis.arrays import Mask
from analysis.comparing.bins import value_groups
from analysis.comparing.inputs import MOST_ARMS_CHECKED, Inputs
from analysis.estimators.multiplicity import holm
from analysis.exploring.parameters import varying_parameters
from analysis.runs.columns import Column, read_column
from analysis.runs.dialects import dialect_of
from analysis.runs.names import find_column
from analysis.wording import counted, listed

# Stricter than 0.05, since randomised arms would otherwise be accused in one sweep of 20.
_UNBALANCED = 0.01
_ROUND_DIGITS = 5


def unbalanced_parameters(inputs: Inputs) -> Iterator[str]:
    """As when one arm was run at another learning rate."""
    # What compared sweeps differ in is the question.
    if inputs.spec.compare == "sweep" or len(inputs.arms) > MOST_ARMS_CHECKED:
        return
    runs = inputs.kept.kept
    if inputs.pairing and not inputs.is_paired:  # A draw chose its parameters once.
        rows = np.flatnonzero(runs)
        firsts = rows[np.unique(inputs.pairing.groups[rows], return_index=True)[1]]
        runs = np.isin(np.arange(len(runs)), firsts)
    controlled = [
        {find_column(inputs.runs, name) for name in outcome.controls}
        for outcome in inputs.spec.outcomes.values()
    ]
    columns = [
        column
        for column in varying_parameters(inputs, with_factor=False)
        if not all(find_column(inputs.runs, column.name) in each for each in controlled)
    ]
    adjusted = holm([_balance_p(inputs, column, runs) for column in columns])
    if names := [c.name for c, p in zip(columns, adjusted, strict=True) if p < _UNBALANCED]:
        yield (
            f"The arms also differ in {listed(names)}, so the effect may not be that of "
            f"{inputs.spec.compare}. To hold a parameter equal, add it to `controls` or `keep`."
        )


def _balance_p(inputs: Inputs, column: Column, runs: Mask) -> float:
    """Among the arms that have the parameter: one that only one arm takes is part of that arm."""
    groups = value_groups(column, runs & (column.labels != "") & ~column.nulls)
    arms = [inputs.factor.labels == arm for arm in inputs.arms]
    table = np.array([[(group & arm).sum() for group in groups.values()] for arm in arms])
    table = table[table.sum(axis=1) > 0]
    return float(stats.chi2_contingency(table).pvalue) if min(table.shape) > 1 else np.nan


def repeated_rows(inputs: Inputs) -> Iterator[str]:
    """As in a table that was pasted twice, or pooled with a copy of itself."""
    runs, kept = inputs.runs, inputs.kept.kept
    if inputs.spec.compare == "sweep" or dialect_of(runs.columns).has_own_keys:
        return  # A run in both sweeps is meant to count in each, and a repeated key has its note.
    # Counts and rounded scores tie by chance.
    is_exact = np.zeros(len(runs), dtype=bool)
    for name in inputs.spec.outcomes:
        numbers = inputs.columns[name].numbers
        short = np.array([float(f"{x:.{_ROUND_DIGITS}g}") for x in numbers])
        is_exact |= np.isfinite(numbers) & (numbers != short)
    # Pooling names each row that has no key, so a copy differs in these.
    own = ["sweep", "trial"] if "sweep" in runs else []
    rows = runs[kept & is_exact].drop(columns=own, errors="ignore")
    if repeats := int(rows.map(_as_text).duplicated().sum()):
        yield (
            f"The table repeats {counted(repeats, 'row')}, digit for digit. If a run counts "
            "twice, the intervals are too narrow: keep one row for each run."
        )


def _as_text(cell: object) -> str:
    """A spreadsheet changes a float's last digits, and a list cannot be hashed."""
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def unused_pairs(inputs: Inputs) -> Iterator[str]:
    """Anyone's table is taken as unpaired, which can hide a clear effect if it is not."""
    is_decided = inputs.spec.pair_by is not None or inputs.origin.is_run_table
    if is_decided or inputs.pairing or find_column(inputs.runs, "seed") is None:
        return
    seeds = read_column(inputs.runs, "seed").labels
    arms = [set(seeds[inputs.kept.kept & (inputs.factor.labels == a)]) - {""} for a in inputs.arms]
    if len(arms) > 1 and len(set.intersection(*arms)) > max(1, len(set.union(*arms)) / 2):
        yield (
            "The arms share their seeds, but are tested as unpaired. If they were run in pairs, "
            "name what a pair shares, as in `pair_by: [seed]`, for a sharper test."
        )
