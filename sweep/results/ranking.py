"""A stored sweep as a search: its objective, and the best parameters that it found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analysis.io import yaml12
from analysis.spec import Goal, Objective
from analysis.validation import unknown
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.results.stored import StoredSweep
from sweep.scheduler.winners import ranked_settings
from sweep.screen import count
from sweep.store.best_step import PREFIX
from sweep.study import InputError

_MOST_TIED = 4


@dataclass(frozen=True)
class Best:
    group: str
    metric: str
    value: float
    """The mean over `trials`, which differ only in their seeds."""
    trials: list[str]
    unscored: int
    """How many more seeds ended without a value. They may be why the mean looks good."""
    params: Params
    candidates: int
    tied: list[str]
    """A trial of each other setting that has the same value."""
    folder: str | None
    """That of the best of `trials`, if the store is here."""

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("tied", "folder")}

    def notes(self) -> Iterator[str]:
        whose = f" with {self.group}" if self.group else ""
        if self.tied:
            some = ", ".join(self.tied[:_MOST_TIED] + ["…"] * (len(self.tied) > _MOST_TIED))
            others = count(len(self.tied), "other setting")
            yield (
                f"A tie{whose}: {self.metric} is the same in {others} ({some}). "
                "The first in the plan is shown."
            )
        if self.folder:
            seed = ", at its best seed" if len(self.trials) > 1 else ""
            yield f"The folder of the best{whose}{seed}: {self.folder}"

    def as_yaml(self) -> str:
        whose = f"trial {self.trials[0]}"
        if len(self.trials) > 1:
            whose = f"the mean of {len(self.trials)} seeds"
        if self.unscored:
            whose += f"; {self.unscored} more failed, were pruned or had no value"
        among = count(self.candidates, "setting") + (f" with {self.group}" if self.group else "")
        heading = f"{self.metric} {self.value:.6g} ({whose}), the best of {among}"
        return f"# {' '.join(heading.split())}\n{yaml12.dump({'fixed': self.params}, flow=False)}"


def file_of(stored: StoredSweep) -> SweepFile:
    return Source(stored.plan.sweep_file, stored.plan.name, stored.plan.start).parse(SweepFile)


def goals_of(file: SweepFile) -> dict[str, Goal]:
    """The objective's first, then those of the outcomes and of `best_step`."""
    outcomes = file.analysis.outcomes if file.analysis else {}
    goals = {file.objective.metric: file.objective.goal} if file.objective else {}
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
    search = stored.plan.in_stage("search")
    if not (groups := ranked_settings(file_of(stored), search, stored.records, objective)):
        raise InputError(
            f"no finished trial of `{stored.plan.name}` has a finite `{objective.metric}`."
        )

    def folder(seeds: dict[str, float]) -> str | None:
        files = stored.trial_files(min(seeds, key=lambda key: objective.loss(seeds[key])))
        return files.files_place if files else None

    return [
        Best(
            group,
            objective.metric,
            top.mean,
            list(top.scores),
            top.unscored,
            top.params,
            1 + len(others),
            [next(iter(other.scores)) for other in others if other.mean == top.mean],
            folder(top.scores),
        )
        for group, (top, *others) in groups.items()
    ]
