"""What a reader must be told beside the numbers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from analysis.checks import assumptions
from analysis.checks.losses import LOSSES, asked_about, counts_differ, rates_differ, selection_table
from analysis.comparing.inputs import MOST_ARMS_CHECKED, Inputs
from analysis.comparing.regression import Fit
from analysis.comparing.selection import Selection
from analysis.runs.columns import read_column
from analysis.runs.names import find_column
from analysis.runs.statuses import unknown_words
from analysis.wording import counted, listed

_SMALL_ARM = 20


def notes(inputs: Inputs) -> Iterator[str]:
    spec, arms = inputs.spec, inputs.arms
    has_finished = (inputs.origin.status == "finished").any()
    if not has_finished:
        yield "No run has finished, so there is nothing to compare yet."
        if words := unknown_words(inputs.origin.status):
            yield f"If the status {listed(words)} means that a run has, replace it with `finished`."
    elif not inputs.kept.kept.any():
        yield "Every finished run was dropped, so there is nothing to compare."
    if spec.compare is not None and len(arms) == 1:
        yield f"There is one arm only: {spec.compare} is always {arms[0]}. Add another to compare."
    if not spec.outcomes:
        yield "No outcome is named. List the results of interest under `analysis.outcomes`."
    objective = inputs.design.objective
    if objective and has_finished and find_column(inputs.runs, objective.metric) is None:
        yield f"No run has the objective, `{objective.metric}`."
    if spec.pair_by and inputs.pairing is None and has_finished:
        yield f"No two runs share their {listed(spec.pair_by)}, so `pair_by` makes no pairs."
    if len(arms) > MOST_ARMS_CHECKED:
        yield f"With over {MOST_ARMS_CHECKED} arms, resampling and robustness are left out."
    yield from assumptions.unused_pairs(inputs)
    yield from inputs.origin.notes
    for column in inputs.columns.values():
        yield from column.notes


def warnings(
    inputs: Inputs, fits: Mapping[str, Fit], usable: Mapping[str, Selection], fates: pd.DataFrame
) -> Iterator[str]:
    design = inputs.design
    if len(inputs.arms) < 2 or not inputs.kept.kept.any():
        return
    if design.adaptive:
        yield (
            "The search was adaptive: each run's parameters depend on earlier results, so runs are "
            "not independent and the p-values and intervals do not hold. To compare arms, rerun "
            "each one's best parameters with fresh seeds."
        )
    elif inputs.origin.has_optunas_runs:
        yield (
            "Optuna's table does not say which sampler made it. If it was adaptive, as the default "
            "is, runs are not independent and the p-values and intervals do not hold."
        )
    if design.pruning or fates["pruned"].any():
        yield (
            "Pruning was used. It leaves only the runs that started well, so it biases the "
            "comparison against an arm that learns slowly."
        )
    if design.extended_from:
        yield (
            f"The sweep was extended from {counted(design.extended_from, 'run')} after an "
            "analysis. If its results decided that, the p-values are too small."
        )
    yield from assumptions.repeated_rows(inputs)
    if not design.adaptive:
        yield from assumptions.unbalanced_parameters(inputs)
    # What every arm loses alike, as to `keep: {dataset: [small]}`, can drown a difference.
    chosen = selection_table(inputs, usable, asked_about(inputs))
    yield from list(_unequal_losses(inputs, chosen)) or _unequal_losses(inputs, fates)
    yield from _unequal_splits(inputs, usable)
    yield from _versions(inputs)
    yield from _small_samples(inputs, fits)


def _unequal_losses(inputs: Inputs, fates: pd.DataFrame) -> Iterator[str]:
    ended = fates["planned"] - fates["unfinished"]
    fates, ended = fates[ended > 0], ended[ended > 0]
    causes = [cause for cause in LOSSES if rates_differ(fates[cause], ended)]
    total = fates[list(LOSSES)].sum(axis="columns")
    if not causes and not rates_differ(total, ended):
        return
    causes = causes or [cause for cause in LOSSES if fates[cause].any()]
    arms = [inputs.spoken(inputs.arms[at]) for at in fates.index]
    rates = [f"{cause}: {_shares(arms, fates[cause], ended)}" for cause in causes]
    yield (
        f"The arms lose runs at different rates ({'; '.join(rates)}). Those that remain may "
        "differ for that reason alone."
    )


def _unequal_splits(inputs: Inputs, usable: Mapping[str, Selection]) -> Iterator[str]:
    arm = inputs.factor.labels
    for name, outcome in inputs.spec.outcomes.items():
        if outcome.above_median is None:
            continue
        below, kept = Counter(arm[usable[name].filtered]), Counter(arm[inputs.kept.kept])
        if rates_differ([below[a] for a in kept], list(kept.values())):
            arms = [a for a in inputs.arms if kept[a]]
            above, sizes = [kept[a] - below[a] for a in arms], [kept[a] for a in arms]
            yield (
                f"The median split on {outcome.above_median} keeps unequal shares of the arms: "
                f"{_shares(map(inputs.spoken, arms), above, sizes)}."
            )


def _shares(arms: Iterable[str], counts: Iterable[int], totals: Iterable[int]) -> str:
    shares = zip(counts, totals, arms, strict=True)
    return listed([f"{count:,} of {total:,} with {arm}" for count, total, arm in shares])


def _versions(inputs: Inputs) -> Iterator[str]:
    kept = inputs.kept.kept
    for name in inputs.design.versions:
        table = pd.crosstab(inputs.factor.labels[kept], read_column(inputs.runs, name).labels[kept])
        what = "data" if "data" in name.casefold() else "code"
        if min(table.shape) < 2:
            continue
        if (table.to_numpy() == 0).any() or counts_differ(table):
            yield (
                f"The arms were run with different {what} (see `{name}`), so the effect may be "
                f"that of the {what}."
            )
        else:
            yield (
                f"The runs had {table.shape[1]} versions of the {what}, in similar shares in each "
                f"arm. To hold that equal, add `{name}` to the controls."
            )


def _small_samples(inputs: Inputs, fits: Mapping[str, Fit]) -> Iterator[str]:
    smallest = {}
    for name, fit in fits.items():
        arms = [inputs.arms[0], *fit.weights] if fit.weights else []
        sizes = [len(np.unique(fit.sample.clusters[fit.sample.arm == arm])) for arm in arms]
        if min(sizes, default=_SMALL_ARM) < _SMALL_ARM:
            smallest[inputs.spec.outcomes[name].label or name] = min(sizes)
    if not smallest:
        return
    fewest = min(smallest.values())
    is_all = len(smallest) == sum(bool(fit.weights) for fit in fits.values())
    which = "" if is_all else f" for {listed(list(smallest))}"
    # Outcomes lose different runs, as to a median split.
    least = [name for name, size in smallest.items() if size == fewest]
    where = "" if len(least) == len(smallest) else f" for {listed(least)}"
    unit = "draw" if inputs.pairing and not inputs.is_paired else "run"
    yield (
        f"The sample is small{which}: an arm has only {counted(fewest, unit)}{where}. If an "
        "outcome is skewed, p < 0.05 then comes up by chance about 1 time in 10, not 1 in 20."
    )
