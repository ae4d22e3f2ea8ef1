"""What a reader needs before the numbers, such as why there are none."""

from collections.abc import Iterator

import numpy as np

from analysis.comparison import MOST_ARMS_CHECKED, Comparison
from analysis.comparison.cells import Cell, cell_columns, cell_names, cells_of, groups_by
from analysis.comparison.selection import UNFINISHED
from analysis.diagnostics.parameters import candidates
from analysis.diagnostics.stopped_sweeps import stopping_notes
from analysis.runs.columns import column_for_each_arm, find_column, names_of_column, read_column
from analysis.runs.statuses import unknown_words
from analysis.wording import Minor, counted, listed


def find_notes(comparison: Comparison) -> Iterator[str]:
    spec, arms = comparison.spec, comparison.arms
    if comparison.copies:
        yield f"There is no verdict: {comparison.copies}."
    if comparison.favouring and len(arms) > 1:
        fix = "For a test, add `confirm` to the sweep file, which reruns each arm's best setting."
        if comparison.origin.has_optunas_runs:
            fix = "Optuna's sampler is taken to be adaptive, unless `design.adaptive` is false."
        yield f"The arms are not tested, since {comparison.favouring}. {fix}"
    yield from comparison.origin.notes
    has_finished = (comparison.origin.status == "finished").any()
    if not has_finished:
        yield "No run has finished, so there is nothing to compare yet."
        if words := unknown_words(comparison.origin.status):
            yield f"If the status {listed(words)} means that a run has, replace it with `finished`."
    elif not (comparison.origin.status[comparison.planned] == "finished").any():
        yield (
            "No confirming run has finished, so there is no result for the tuned settings yet. "
            "What is shown comes from the search, whose best scores are partly luck."
        )
    elif not comparison.kept.kept.any():
        yield "Every finished run was dropped, so there is nothing to compare."
    if spec.compare is not None and len(arms) == 1:
        yield f"There is one arm only: {spec.compare} is always {arms[0]}. Add another to compare."
    if not spec.outcomes:
        yield "No outcome is named. List the results of interest under `analysis.outcomes`."
    yield from _several_results(comparison)
    objective = comparison.design.objective
    if objective and has_finished and find_column(comparison.runs, objective.metric) is None:
        yield f"No run has the objective, `{objective.metric}`."
    if spec.pair_by and comparison.pairing is None and has_finished:
        yield f"No two runs share their {listed(spec.pair_by)}, so `pair_by` makes no pairs."
    if comparison.has_many_arms:
        yield Minor(f"With over {MOST_ARMS_CHECKED} arms, resampling and robustness are left out.")
    if comparison.is_confirmed and has_finished:
        yield from _unconfirmed_cells(comparison)
        yield from _what_was_confirmed(comparison)
    yield from stopping_notes(comparison)
    yield from _unused_pairs(comparison)
    for column in comparison.columns.values():
        yield from column.notes


def _several_results(comparison: Comparison) -> Iterator[str]:
    if len(names := candidates(comparison)) > 1:
        yield (
            f"The runs are not ranked, since they have several results: {listed(names, 8)}. To "
            "choose one, add `--set 'objective={metric: NAME, goal: maximize}'`, or `minimize`."
        )
    advice = "" if comparison.design.parameters else column_for_each_arm(comparison.runs)
    if advice and not any(comparison.tested()):
        yield advice


def _unconfirmed_cells(comparison: Comparison) -> Iterator[str]:
    status, search = comparison.origin.status, comparison.searched
    scored, objective = status == "finished", comparison.design.objective
    if objective:
        scored &= np.isfinite(read_column(comparison.runs, objective.metric).numbers)
    names, asked = cell_columns(comparison), comparison.asked_about
    hopeful = cells_of(search, groups_by(search, names), scored | np.isin(status, [*UNFINISHED]))
    can_win = {(cell.group.name, cell.arm) for cell in hopeful}
    failed, waiting = list[Cell](), list[Cell]()
    for cell in cells_of(comparison, groups_by(comparison, names), asked):
        if not (status[cell.runs] == "finished").any():
            has_failed = search.planned.any() and (cell.group.name, cell.arm) not in can_win
            (failed if has_failed else waiting).append(cell)
    if failed:
        yield (
            f"No search trial of {cell_names(comparison, failed)} finished with a score, so there "
            "is no setting to confirm there."
        )
    if waiting and comparison.kept.kept.any():
        yield f"No confirming run of {cell_names(comparison, waiting)} has finished."


def _what_was_confirmed(comparison: Comparison) -> Iterator[str]:
    spec, objective = comparison.spec, comparison.design.objective
    if spec.compare and not comparison.is_tuned:
        yield (
            f"The settings were not tuned for each {spec.compare}, and only the confirming runs "
            "are compared. To compare the search runs, add `keep: {stage: search}`."
        )
    to_come = np.isin(comparison.origin.status[comparison.searched.planned], [*UNFINISHED]).sum()
    if to_come and comparison.kept.kept.any():
        yield (
            f"The search has {counted(int(to_come), 'trial')} to go. The confirmed settings were "
            "chosen before, and may no longer be the best."
        )
    if comparison.held_equal:
        names = listed(comparison.held_equal)
        yield (
            f"The arms do not have equally many confirming runs for each {names}, so the effects "
            f"hold {names} equal. The arms' overall means do not."
        )
    is_reported = objective and names_of_column(comparison.runs, objective.metric, spec.outcomes)
    if objective and is_reported and (spec.compare or len(spec.outcomes) == 1):
        yield Minor(
            f"The settings were chosen by {objective.metric}, which is also reported. Fresh seeds "
            "remove the luck of the seed, but not that of the data: a score on test data would be "
            "better."
        )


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
