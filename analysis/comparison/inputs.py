"""A table, a spec and a design, checked against each other and read into arrays."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Mask
from analysis.comparison import Comparison, selection
from analysis.comparison.cells import cell_columns, groups_by
from analysis.comparison.levels import find_arms, with_null_arm
from analysis.comparison.pairing import find_pairing, grid_of, tuned_for_of
from analysis.comparison.selection import Range, Selection, passing
from analysis.errors import InputError
from analysis.goals import guess_goal
from analysis.ranking import folds_among, is_repeat, roles_of
from analysis.runs.columns import (
    Column,
    find_column,
    find_columns,
    names_of_column,
    read_column,
    require_column,
    short_name,
)
from analysis.runs.long_tables import is_duration, without_counters
from analysis.runs.origin import Origin, read_origin
from analysis.runs.stages import confirming_runs, stage_column
from analysis.runs.statuses import ENDED
from analysis.runs.tidying import tidy
from analysis.spec import Design, OneOf, Outcome, Spec, StoppingRule, named_columns
from analysis.wording import listed

_ONE_ARM = "all runs"
_MOST_DESCRIBED = 8
_MOST_SUBGROUPS = 30


def read_inputs(runs: pd.DataFrame, asked: Spec, design: Design) -> Comparison:
    runs = tidy(runs)
    objective = [design.objective.metric] if design.objective else []
    origin = read_origin(runs, list(asked.outcomes) or objective)
    # Results have no columns until a run finishes.
    if (origin.status == "finished").any():
        _require_columns(runs, asked, design)
    if design.parameters:
        origin = replace(origin, guess="", knows_parameters=True)
    # With nothing guessed but what the spec itself names, there is nothing to correct.
    named = find_columns(runs, [name for _, name in named_columns(asked)])
    if origin.guess and not (asked.outcomes and find_columns(runs, origin.parameters) <= named):
        origin = replace(origin, notes=[*origin.notes, origin.guess])
    confirming = _confirming(runs, asked, design)
    design = _with_repeats(_completed(design, runs, origin, ~confirming), runs, asked, origin)
    unstopped = {"stop": None}
    if not confirming.any():
        is_search = stage_column(runs, design.parameters) is not None
        design = design.model_copy(update=unstopped if is_search else {})
        return _stage(runs, asked, design, origin, ~confirming)
    tuned_for = design.tuned_for or tuned_for_of(runs, asked, design.average_over, confirming)
    if not design.tuned_for and len(tuned_for) > len(asked.by) + bool(asked.compare):
        guess = (
            f"The table does not say what the settings were tuned for. It was taken to be each "
            f"{listed(tuned_for)}. To correct that, list the columns under `design.tuned_for`."
        )
        origin = replace(origin, notes=[*origin.notes, guess])
    design = design.model_copy(update={"tuned_for": tuned_for})
    # Whatever the search was, the confirming runs are a plain grid of the cells.
    plain = {"grid": tuned_for, "adaptive": False, "sobol": False, "pruning": False}
    seconds = {"seconds_per_run": origin.mean_seconds(confirming) or design.seconds_per_run}
    confirmed = _stage(runs, asked, design.model_copy(update=plain | seconds), origin, confirming)
    if uneven := _uneven_columns(confirmed):
        held = _holding_equal(confirmed.spec, uneven)
        confirmed = _stage(runs, held, confirmed.design, origin, confirming)
    search = _stage(runs, asked, design.model_copy(update=unstopped), origin, ~confirming)
    return replace(confirmed, search=search, held_equal=uneven)


def _confirming(runs: pd.DataFrame, spec: Spec, design: Design) -> Mask:
    """None do if the spec sets the stages against each other, or keeps the search alone."""
    none = np.zeros(len(runs), dtype=bool)
    place = stage_column(runs, design.parameters)
    if place is None or place in find_columns(runs, filter(None, [spec.compare, *spec.by])):
        return none
    confirming, kept = confirming_runs(runs, place), Selection.of_all(len(runs))
    for name in names_of_column(runs, str(runs.columns[place]), spec.keep):
        kept = passing(kept, read_column(runs, name), spec.keep[name])
    return confirming if (confirming & kept.kept).any() else none


def _uneven_columns(confirmed: Comparison) -> list[str]:
    """The cell columns, if an arm lost runs on a hard data set, which would flatter its mean."""
    names = [*cell_columns(confirmed), *folds_among(confirmed.design.average_over)]
    arm = confirmed.factor.labels
    groups = [g for g in groups_by(confirmed, names) if confirmed.kept.kept[g.runs].any()]
    for usable in confirmed.usable.values():
        counts = [Counter(arm[usable.kept & group.runs]) for group in groups]
        sizes = [{each[name] for name in set(arm[usable.kept])} for each in counts]
        # Where no arms meet, the effect cannot be told from that of the columns.
        if any(len(each) > 1 for each in sizes) and any(len(each) > 1 for each in counts):
            return [name for name in names if len({group.values[name] for group in groups}) > 1]
    return []


def _holding_equal(spec: Spec, names: list[str]) -> Spec:
    outcomes = {
        name: outcome.model_copy(update={"controls": [*dict.fromkeys(outcome.controls + names)]})
        for name, outcome in spec.outcomes.items()
    }
    return spec.model_copy(update={"outcomes": outcomes})


def _stage(
    runs: pd.DataFrame, asked: Spec, design: Design, origin: Origin, planned: Mask
) -> Comparison:
    if design.stop:
        require_column(runs, "draw", "design.stop")
        draws = read_column(runs, "draw").numbers
        rule = _looking_now(design.stop, draws[planned], np.isin(origin.status[planned], ENDED))
        design = design.model_copy(update={"stop": rule})
        if rule.taken:  # later runs that have finished are the quick ones
            planned = planned & (draws < rule.taken[-1])
    finished = selection.finished_runs(origin.status, planned)
    has_finished = origin.status == "finished"
    spec = asked.model_copy(update={"outcomes": _outcomes(runs, asked, design, origin)})
    columns = {name: read_column(runs, name) for _, name in named_columns(spec)}
    settings = find_columns(runs, design.parameters)
    cells = find_columns(runs, [*design.tuned_for, *design.average_over])
    for name in {c for outcome in spec.outcomes.values() for c in outcome.controls} | {*spec.by}:
        place = find_column(runs, name)
        if columns[name].categorical or place in cells or (name in spec.by and place in settings):
            columns[name] = replace(with_null_arm(columns[name], has_finished), categorical=True)
    factor = _one_arm(len(runs)) if spec.compare is None else columns[spec.compare]
    factor = with_null_arm(factor, has_finished)

    eligible, ranges, wanted = _eligible(runs, spec, columns, factor, finished)
    kept = selection.within(eligible, columns, ranges)
    _require_usable(spec, columns, kept.kept)
    return Comparison(
        runs=runs,
        spec=spec,
        design=design,
        origin=origin,
        planned=planned,
        columns=columns,
        factor=factor,
        levels=find_arms(
            replace(factor, labels=np.where(wanted, factor.labels, "")), spec.baseline
        ),
        pairing=find_pairing(runs, spec, design, factor, planned & (factor.labels != "")),
        eligible=eligible,
        ranges=ranges,
        kept=kept,
        has_named_outcomes=bool(asked.outcomes or design.objective),
    )


def _looking_now(rule: StoppingRule, draws: Floats, has_ended: Mask) -> StoppingRule:
    """Between two looks, an analysis is one more. The bounds allow that at any number of draws."""
    whole = int(np.nanmin(draws[~has_ended], initial=np.nanmax(draws, initial=-1) + 1))
    is_new = not rule.reason and max(rule.taken, default=0) < whole <= max(rule.planned)
    return rule.model_copy(update={"taken": [*rule.taken, whole]}) if is_new else rule


def _eligible(
    runs: pd.DataFrame,
    spec: Spec,
    columns: Mapping[str, Column],
    factor: Column,
    finished: Selection,
) -> tuple[Selection, dict[str, Range], Mask]:
    """The runs that the question is about, the ranges left to apply, and the wanted arms' runs."""
    eligible, ranges = selection.with_label(finished, factor), {}
    wanted = Selection.of_all(len(runs))
    for name, condition in spec.keep.items():
        if spec.compare is not None and find_column(runs, name) == find_column(runs, spec.compare):
            eligible, wanted = (passing(s, columns[name], condition) for s in (eligible, wanted))
        elif isinstance(condition, OneOf):
            eligible = passing(eligible, columns[name], condition)
        else:
            ranges[name] = condition
    for name in ranges:
        columns[name].require_numbers(eligible.kept)
    return eligible, ranges, wanted.kept


def _require_usable(spec: Spec, columns: Mapping[str, Column], kept: Mask) -> None:
    for name, outcome in spec.outcomes.items():
        linear = [control for control in outcome.controls if not columns[control].categorical]
        for needed in filter(None, [name, *linear, outcome.above_median]):
            columns[needed].require_numbers(kept)
    for name in spec.by:
        if (count := len(set(columns[name].labels[kept & columns[name].words]))) > _MOST_SUBGROUPS:
            raise InputError(
                f"analysis.by: `{name}` has {count:,} values, and the limit is {_MOST_SUBGROUPS}. "
                "Name a coarser column, or choose values with `keep`."
            )


def _require_columns(runs: pd.DataFrame, spec: Spec, design: Design) -> None:
    for key, name in named_columns(spec):
        require_column(runs, name, f"analysis.{key}")
    for key in ("parameters", "grid", "tune", "average_over", "tuned_for", "versions"):
        for name in getattr(design, key):
            require_column(runs, name, f"design.{key}")


def _completed(design: Design, runs: pd.DataFrame, origin: Origin, search: Mask) -> Design:
    is_lost = origin.is_run_table and not design.parameters
    grid = design.grid or (grid_of(runs, search) if is_lost else [])
    parameters = [*grid, *(design.parameters or origin.parameters)]
    by_place = {find_column(runs, name): short_name(runs, name) for name in parameters}
    return design.model_copy(
        update={
            "grid": grid,
            "parameters": [name for place, name in by_place.items() if place is not None],
            "adaptive": origin.has_optunas_runs if design.adaptive is None else design.adaptive,
            "versions": design.versions or origin.versions,
            "seconds_per_run": design.seconds_per_run or origin.seconds_per_run,
        }
    )


def _with_repeats(design: Design, runs: pd.DataFrame, spec: Spec, origin: Origin) -> Design:
    """With all of them under `average_over`. Anyone's table may have them in any column."""

    def named(names: Iterable[str | None]) -> list[str]:
        places = (find_column(runs, name) for name in names if name)
        return [short_name(runs, str(runs.columns[at])) for at in places if at is not None]

    apart = named([spec.compare, *spec.by, *design.tuned_for, *spec.outcomes])
    columns = design.grid if origin.is_run_table else map(str, runs.columns)
    usual = named(name for name in columns if is_repeat(name))
    roles = roles_of(usual, [], apart, named(design.tune), named(design.average_over))
    return design.model_copy(update={"average_over": roles.repeats})


def _outcomes(runs: pd.DataFrame, spec: Spec, design: Design, origin: Origin) -> dict[str, Outcome]:
    """Those asked for, else the objective. With nothing to test, the results are described."""
    outcomes = dict(spec.outcomes)
    for objective in design.objective.each if design.objective else ():
        has_column = find_column(runs, objective.metric) is not None
        is_wanted = not spec.outcomes or (spec.compare is None and has_column)
        same = names_of_column(runs, objective.metric, outcomes)
        for name in same or [objective.metric] * is_wanted:
            outcome = outcomes.get(name, Outcome())
            outcomes[name] = outcome.model_copy(update={"goal": outcome.goal or objective.goal})
    for name in names_of_column(runs, design.stop.outcome, outcomes) if design.stop else ():
        goal = outcomes[name].goal or guess_goal(name)
        outcomes[name] = outcomes[name].model_copy(update={"goal": goal})
    if outcomes or spec.compare is not None:
        return outcomes
    settings = find_columns(runs, [*design.parameters, *design.fixed])
    results = [header for header in origin.results if find_column(runs, header) not in settings]
    results = without_counters(runs, results, design)
    varying = [header for header in results if runs[header].nunique() > 1] or results
    varying.sort(key=lambda header: (is_duration(header), not guess_goal(header)))
    return dict.fromkeys((short_name(runs, h) for h in varying[:_MOST_DESCRIBED]), Outcome())


def _one_arm(count: int) -> Column:
    return read_column(pd.DataFrame({"arm": [_ONE_ARM] * count}), "arm")
