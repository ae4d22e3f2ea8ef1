"""What a reader needs before the numbers, such as why there are none."""

from collections.abc import Iterator

from analysis.comparison import MOST_ARMS_CHECKED, Comparison
from analysis.runs.columns import find_column, read_column
from analysis.runs.statuses import unknown_words
from analysis.wording import listed


def find_notes(comparison: Comparison) -> Iterator[str]:
    spec, arms = comparison.spec, comparison.arms
    has_finished = (comparison.origin.status == "finished").any()
    if not has_finished:
        yield "No run has finished, so there is nothing to compare yet."
        if words := unknown_words(comparison.origin.status):
            yield f"If the status {listed(words)} means that a run has, replace it with `finished`."
    elif not comparison.kept.kept.any():
        yield "Every finished run was dropped, so there is nothing to compare."
    if spec.compare is not None and len(arms) == 1:
        yield f"There is one arm only: {spec.compare} is always {arms[0]}. Add another to compare."
    if not spec.outcomes:
        yield "No outcome is named. List the results of interest under `analysis.outcomes`."
    objective = comparison.design.objective
    if objective and has_finished and find_column(comparison.runs, objective.metric) is None:
        yield f"No run has the objective, `{objective.metric}`."
    if spec.pair_by and comparison.pairing is None and has_finished:
        yield f"No two runs share their {listed(spec.pair_by)}, so `pair_by` makes no pairs."
    if comparison.has_many_arms:
        yield f"With over {MOST_ARMS_CHECKED} arms, resampling and robustness are left out."
    yield from _unused_pairs(comparison)
    yield from comparison.origin.notes
    for column in comparison.columns.values():
        yield from column.notes


def _unused_pairs(comparison: Comparison) -> Iterator[str]:
    """Anyone's table is taken as unpaired, which can hide a clear effect if it is not."""
    is_decided = comparison.spec.pair_by is not None or comparison.origin.is_run_table
    if is_decided or comparison.pairing or find_column(comparison.runs, "seed") is None:
        return
    seeds = read_column(comparison.runs, "seed").labels
    kept, arm = comparison.kept.kept, comparison.factor.labels
    arms = [set(seeds[kept & (arm == each)]) - {""} for each in comparison.arms]
    if len(arms) > 1 and len(set.intersection(*arms)) > max(1, len(set.union(*arms)) / 2):
        yield (
            "The arms share their seeds, but are tested as unpaired. If they were run in pairs, "
            "name what a pair shares, as in `pair_by: [seed]`, for a sharper test."
        )
