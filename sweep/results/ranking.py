"""A stored sweep as a search: its objective, and the best parameters that it found."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analysis.io import yaml12
from analysis.ranking import Setting, by_group, pareto_front, passed_over
from analysis.spec import Goal, Objective
from analysis.validation import unknown
from sweep.config import registry
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.source import GIVEN, Source
from sweep.results.stored import StoredSweep
from sweep.scheduler.winners import ranked_settings
from sweep.screen import aligned, count
from sweep.store.best_step import PREFIX
from sweep.store.plan import Plan
from sweep.study import InputError
from sweep.values import as_text, brief

_MOST_TIED = 4
_AS_NOTES = ("tied", "folder", "command", "passed_over")


@dataclass(frozen=True)
class Best:
    group: str
    metric: str
    value: float
    """The mean over `trials`, which are repeats of one setting."""
    trials: list[str]
    unscored: int
    """How many more repeats have no score, as in every other setting."""
    params: Params
    candidates: int
    tied: list[str]
    """A trial of each other setting that has the same value."""
    folder: str | None
    """That of the best of `trials`, if the store is here."""
    command: str
    """Runs that trial again, if the sweep has a file."""
    passed_over: str

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _AS_NOTES}

    def notes(self) -> Iterator[str]:
        whose = f" with {self.group}" if self.group else ""
        which = ", at its best repeat" * (len(self.trials) > 1)
        yield from filter(None, [self.passed_over])
        if self.tied:
            some = ", ".join(self.tied[:_MOST_TIED] + ["…"] * (len(self.tied) > _MOST_TIED))
            others = count(len(self.tied), "other setting")
            yield (
                f"A tie{whose}: {self.metric} is the same in {others} ({some}). "
                "The first in the plan is shown."
            )
        if self.folder:
            yield f"The folder of the best{whose}{which}: {self.folder}"
        if self.command:
            yield f"To run it again{which}: {self.command}"

    def as_yaml(self) -> str:
        whose = f"trial {self.trials[0]}"
        if len(self.trials) > 1:
            whose = f"the mean of {len(self.trials)} repeats"
        if self.unscored:
            whose += f"; {self.unscored} more failed, were pruned or have no score"
        among = count(self.candidates, "setting") + (f" with {self.group}" if self.group else "")
        heading = f"{self.metric} {self.value:.6g} ({whose}), the best of {among}"
        return f"# {' '.join(heading.split())}\n{yaml12.dump({'fixed': self.params}, flow=False)}"


def file_of(stored: StoredSweep) -> SweepFile:
    return Source(stored.plan.sweep_file, stored.plan.name, stored.plan.start).parse(SweepFile)


def goals_of(file: SweepFile) -> dict[str, Goal]:
    """The objective's first, then those of the outcomes and of `best_step`."""
    outcomes = file.analysis.outcomes if file.analysis else {}
    goals = {each.metric: each.goal for each in file.objective.each} if file.objective else {}
    goals |= {n: each.goal for n, each in outcomes.items() if each.goal and n not in goals}
    if file.best_step:
        goals.setdefault(PREFIX + file.best_step.metric, file.best_step.goal)
    return goals


def numeric_results(stored: StoredSweep) -> list[str]:
    results = (record.all_results for record in stored.records.values())
    names = (n for each in results for n, value in each.items() if isinstance(value, int | float))
    return list(dict.fromkeys(names))


def chosen_objective(stored: StoredSweep, metric: str | None, goal: Goal | None) -> Objective:
    """That of the options, or else of the file, or else the file's first result with a goal."""
    goals, known = goals_of(file_of(stored)), numeric_results(stored)
    if not known:
        raise InputError(f"no trial of `{stored.plan.name}` has finished with a numeric result.")
    metric = metric or next(iter(goals), "")
    goal = goal or goals.get(metric)
    if metric and metric not in known:
        raise InputError(f"{stored.plan.name}: {unknown('result', metric, known)}")
    if metric and not goal:
        raise InputError(f"which way is `{metric}` better? Add --goal minimize or --goal maximize.")
    if not (metric and goal):
        raise InputError(
            f"`{stored.plan.name}` does not say what is best. Give --metric RESULT, and "
            f"--goal minimize or --goal maximize. Its results: {', '.join(known)}."
        )
    return Objective(metric=metric, goal=goal)


def best_of_each_group(stored: StoredSweep, objective: Objective) -> list[Best]:
    """The best of all comes first."""
    file, search = file_of(stored), {trial.key: trial for trial in stored.plan.in_stage("search")}
    if not (settings := ranked_settings(file, [*search.values()], stored.records, objective)):
        within = " within `keep`" * bool(file.analysis and file.analysis.keep)
        raise InputError(
            f"no finished trial of `{stored.plan.name}` has a finite `{objective.metric}`{within}."
        )
    again = _debugging(stored.plan)

    def best(top: Setting[str], *others: Setting[str]) -> Best:
        key = min(top.scores, key=lambda key: objective.loss(top.scores[key]))
        params, files = search[key].as_run(stored.records[key]).params, stored.trial_files(key)
        tied = (each for each in others if (each.mean, each.lacking) == (top.mean, top.lacking))
        return Best(
            str(top.group),
            objective.metric,
            top.mean,
            list(top.scores),
            top.lacking,
            {name: value for name, value in params.items() if name not in file.roles.repeats},
            1 + len(others),
            [next(iter(other.scores)) for other in tied],
            files.files_place if files else None,
            shlex.join([*again[:3], key, *again[3:]]) if stored.plan.filename != GIVEN else "",
            passed_over([top, *others], objective.goal),
        )

    return [best(*group) for group in by_group(settings).values()]


@dataclass(frozen=True)
class OnFront:
    group: str
    values: dict[str, float]
    trials: list[str]
    params: Params


def front_of(stored: StoredSweep) -> list[OnFront]:
    """By the objective and its trade-offs, or else by all the results that have a goal."""
    file, search = file_of(stored), {trial.key: trial for trial in stored.plan.in_stage("search")}
    goals = [chosen_objective(stored, metric, None) for metric in goals_of(file)]
    goals = file.objective.each if file.objective and file.objective.trade_off else goals
    if len(goals) < 2:
        raise InputError(
            "a front needs two goals. Add `trade_off: {RESULT: minimize}` to `objective`, and "
            "run the sweep again."
        )
    rankings = [ranked_settings(file, [*search.values()], stored.records, goal) for goal in goals]
    front = []
    for same in pareto_front(rankings, [each.goal for each in goals]):
        trials = list(same[0].scores)
        params = search[trials[0]].as_run(stored.records[trials[0]]).params
        params = {name: value for name, value in params.items() if name not in file.roles.repeats}
        values = {goal.metric: each.mean for goal, each in zip(goals, same, strict=True)}
        front.append(OnFront(str(same[0].group), values, trials, params))
    return front


def front_as_text(stored: StoredSweep, front: list[OnFront]) -> str:
    names = [*(file := file_of(stored)).group_names, *file.tuned]
    rows = [["trial", *(front[0].values if front else ()), *names]]
    for each in front:
        params = [brief(each.params[name]) if name in each.params else "-" for name in names]
        rows.append([each.trials[0], *map(brief, each.values.values()), *params])
    return aligned(rows)


def _debugging(plan: Plan) -> list[str]:
    """`sweep debug` on its file, with `--set` for each key that the sweep ran with otherwise."""
    path = plan.start / plan.filename
    is_bundled = plan.filename in registry.bundled_sweeps() and not path.is_file()
    name = plan.filename if is_bundled else os.path.relpath(path)
    try:
        now = Source.find(name).with_nest_files("grid", "random").data
    except InputError:
        now = plan.written
    changed = (key for key in now | plan.written if now.get(key) != plan.written.get(key))
    return ["sweep", "debug", name, *(f"--set={k}={as_text(plan.written.get(k))}" for k in changed)]
