"""Reasons to doubt a comparison as a whole, such as signs that the tests' assumptions fail."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.comparison import Comparison
from analysis.comparison.levels import value_groups
from analysis.comparison.regression import ALPHA
from analysis.diagnostics.exclusions import LOSSES, counts_differ, rates_differ, selection_table
from analysis.diagnostics.stopped_sweeps import stopping_warnings
from analysis.estimators.counts import chi_square_p
from analysis.estimators.multiplicity import holm
from analysis.io.dialects import dialect_of
from analysis.ranking import is_seed
from analysis.runs.columns import Column, find_column, find_columns, read_column
from analysis.wording import Minor, counted, listed

_SMALL_ARM, _TINY_ARM = 20, 5
# Stricter than 0.05, since randomised arms would otherwise be accused in one sweep of 20.
_UNBALANCED = 0.01
_ROUND_DIGITS = 5


def find_warnings(comparison: Comparison) -> Iterator[str]:
    counts = selection_table(comparison)
    if len(comparison.arms) < 2 or not comparison.kept.kept.any() or comparison.favouring:
        return
    yield from stopping_warnings(comparison)
    yield from _repeated_rows(comparison)
    yield from _unbalanced_parameters(comparison)
    # What every arm loses alike, as to `keep: {dataset: [small]}`, can drown a difference.
    chosen = selection_table(comparison, comparison.asked_about)
    yield from list(_unequal_losses(comparison, chosen)) or _unequal_losses(comparison, counts)
    yield from _unequal_splits(comparison)
    yield from _versions(comparison)
    yield from _devices(comparison)
    yield from _small_samples(comparison)


def _unequal_losses(comparison: Comparison, counts: pd.DataFrame) -> Iterator[str]:
    ended = counts["planned"] - counts["unfinished"]
    counts, ended = counts[ended > 0], ended[ended > 0]
    causes = [cause for cause in LOSSES if rates_differ(counts[cause], ended)]
    total = counts[list(LOSSES)].sum(axis="columns")
    if not causes and not rates_differ(total, ended):
        return
    causes = causes or [cause for cause in LOSSES if counts[cause].any()]
    arms = [comparison.arm_name(comparison.arms[at]) for at in counts.index]
    rates = [f"{cause}: {_shares(arms, counts[cause], ended)}" for cause in causes]
    yield (
        f"The arms lose runs at different rates ({'; '.join(rates)}). Those that remain may "
        "differ for that reason alone."
    )


def _unequal_splits(comparison: Comparison) -> Iterator[str]:
    arm = comparison.factor.labels
    kept = Counter(arm[comparison.kept.kept])
    for name, outcome in comparison.spec.outcomes.items():
        if outcome.above_median is None:
            continue
        below = Counter(arm[comparison.usable[name].filtered])
        if rates_differ([below[a] for a in kept], list(kept.values())):
            arms = [a for a in comparison.arms if kept[a]]
            above, sizes = [kept[a] - below[a] for a in arms], [kept[a] for a in arms]
            yield (
                f"The median split on {outcome.above_median} keeps unequal shares of the arms: "
                f"{_shares(map(comparison.arm_name, arms), above, sizes)}."
            )


def _shares(arms: Iterable[str], counts: Iterable[int], totals: Iterable[int]) -> str:
    shares = zip(counts, totals, arms, strict=True)
    return listed([f"{count:,} of {total:,} with {arm}" for count, total, arm in shares])


def _versions(comparison: Comparison) -> Iterator[str]:
    kept, arm = comparison.kept.kept, comparison.factor.labels
    for name in comparison.design.versions:
        table = pd.crosstab(arm[kept], read_column(comparison.runs, name).labels[kept])
        what = "data" if "data" in name.casefold() else "code"
        if min(table.shape) < 2:
            continue
        if (table.to_numpy() == 0).any() or counts_differ(table):
            yield (
                f"The arms were run with different {what} (see `{name}`), so the effect may be "
                f"that of the {what}."
            )
        else:
            yield Minor(
                f"The runs had {table.shape[1]} versions of the {what}, in similar shares in each "
                f"arm. To hold that equal, add `{name}` to the controls."
            )


def _devices(comparison: Comparison) -> Iterator[str]:
    if "run.device" not in comparison.runs or comparison.spec.compare == "run.device":
        return
    device = read_column(comparison.runs, "run.device").labels
    known = comparison.kept.kept & (device != "")
    table = pd.crosstab(comparison.factor.labels[known], device[known])
    if min(table.shape) > 1 and ((table.to_numpy() == 0).any() or counts_differ(table)):
        yield (
            f"The arms ran on different kinds of device ({listed(list(table.columns))}: see "
            "`run.device`). Times and random numbers depend on it, so part of the effect may too."
        )


def _small_samples(comparison: Comparison) -> Iterator[str]:
    smallest = {}
    for name, fit in comparison.fits.items():
        arms = [comparison.arms[0], *fit.weights] if fit.weights else []
        units = [set(fit.sample.clusters[fit.sample.arm == arm]) for arm in arms]
        # Whole pairs, as everywhere else.
        sizes = [len(each & units[0] if comparison.is_paired else each) for each in units]
        if min(sizes, default=_SMALL_ARM) < _SMALL_ARM:
            smallest[comparison.spec.outcomes[name].label or name] = min(sizes)
    if not smallest:
        return
    fewest = min(smallest.values())
    is_all = len(smallest) == sum(bool(fit.weights) for fit in comparison.fits.values())
    which = "" if is_all else f" for {listed(list(smallest))}"
    # Outcomes lose different runs, as to a median split.
    least = [name for name, size in smallest.items() if size == fewest]
    where = "" if len(least) == len(smallest) else f" for {listed(least)}"
    unit = "pair" if comparison.is_paired else "draw" if comparison.pairing else "run"
    is_close = any(ALPHA / 5 <= effect.p < ALPHA for _, _, effect in comparison.tested())
    yield (str if is_close or fewest < _TINY_ARM else Minor)(
        f"The sample is small{which}: only {counted(fewest, unit)}{' in an arm' * (unit != 'pair')}"
        f"{where}. If an outcome is skewed, p < 0.05 then comes up by chance about 1 time in 10, "
        "not 1 in 20."
    )


def _unbalanced_parameters(comparison: Comparison) -> Iterator[str]:
    """As when one arm was run at another learning rate."""
    # What compared sweeps differ in is the question.
    if comparison.spec.compare == "sweep" or comparison.has_many_arms:
        return
    runs = comparison.kept.kept
    if comparison.pairing and not comparison.is_paired:  # A draw chose its parameters once.
        rows = np.flatnonzero(runs)
        firsts = rows[np.unique(comparison.pairing.groups[rows], return_index=True)[1]]
        runs = np.isin(np.arange(len(runs)), firsts)
    outcomes = comparison.spec.outcomes.values()
    controlled = [find_columns(comparison.runs, outcome.controls) for outcome in outcomes]
    columns = [
        column
        for column in comparison.varying_parameters(with_factor=False)
        if not all(find_column(comparison.runs, column.name) in each for each in controlled)
        and not _differs_by_design(comparison, column)
    ]
    adjusted = holm([_balance_p(comparison, column, runs) for column in columns])
    if names := [c.name for c, p in zip(columns, adjusted, strict=True) if p < _UNBALANCED]:
        differ = f"The arms also differ in {listed(names)}"
        doubt = f"the effect may not be that of {comparison.spec.compare}."
        yield (
            f"{differ}, so {doubt} To hold a parameter equal, add it to `controls` or `keep`."
            if comparison.origin.knows_parameters
            else f"{differ}. If that is a setting and no result, {doubt}"
        )


def _differs_by_design(comparison: Comparison, column: Column) -> bool:
    """A setting that was chosen for each arm, or a parameter that has a range for each."""
    runs, design = comparison.runs, comparison.design
    place, compared = find_column(runs, column.name), find_column(runs, comparison.factor.name)
    if comparison.is_tuned:
        return place not in find_columns(runs, design.tuned_for)
    ranges = [each for each in design.space if find_column(runs, each.parameter) == place]
    return any(compared in find_columns(runs, each.where) for each in ranges)


def _balance_p(comparison: Comparison, column: Column, runs: Mask) -> float:
    """Among the arms that have the parameter: one that only one arm takes is part of that arm."""
    groups = value_groups(column, runs & (column.labels != "") & ~column.nulls)
    arms = [comparison.factor.labels == arm for arm in comparison.arms]
    table = np.array([[(group & arm).sum() for group in groups.values()] for arm in arms])
    table = table[table.sum(axis=1) > 0]
    return chi_square_p(table) if min(table.shape) > 1 else np.nan


def _repeated_rows(comparison: Comparison) -> Iterator[str]:
    """As in a table that was pasted twice, or pooled with a copy of itself."""
    runs, kept = comparison.runs, comparison.kept.kept
    if comparison.spec.compare == "sweep" or dialect_of(runs.columns).has_own_keys:
        return  # A run in both sweeps is meant to count in each, and a repeated key has its note.
    # Counts and rounded scores tie by chance, but no two runs should have the same seed too.
    is_exact = np.zeros(len(runs), dtype=bool)
    for header in runs.columns:
        if is_seed(str(header)) and runs[header].nunique() > 1:
            is_exact |= runs[header].notna().to_numpy()
    for name in comparison.spec.outcomes:
        numbers = comparison.columns[name].numbers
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
