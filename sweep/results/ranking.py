"""A stored sweep as a search: its objective, and the best parameters that it found."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from analysis.io import yaml12
from analysis.spec import Goal, Objective
from analysis.validation import unknown
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.config.trials import group_of
from sweep.results.stored import StoredSweep
from sweep.screen import count
from sweep.study import InputError
from sweep.values import digest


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


def _numeric_results(stored: StoredSweep) -> list[str]:
    results = (stored.state[trial.key].results for trial in stored.plan.trials)
    names = (n for each in results for n, value in each.items() if isinstance(value, int | float))
    return list(dict.fromkeys(names))


def chosen_objective(stored: StoredSweep, metric: str | None, goal: Goal | None) -> Objective:
    """That of the options, or else of the file, or else its first outcome with a goal."""
    file, known = file_of(stored), _numeric_results(stored)
    outcomes = file.analysis.outcomes if file.analysis else {}
    goals = {file.objective.metric: file.objective.goal} if file.objective else {}
    goals |= {n: each.goal for n, each in outcomes.items() if each.goal and n not in goals}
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
    file = file_of(stored)
    params: dict[str, Params] = {}
    scores: defaultdict[str, dict[str, float]] = defaultdict(dict)
    unscored: Counter[str] = Counter()
    for trial in stored.plan.trials:
        record = stored.state[trial.key]
        given = trial.as_run(record).params
        params[setting := digest(given)] = given
        if record.status == "finished" and (score := objective.score(record.results)) is not None:
            scores[setting][trial.key] = score
        elif record.status not in ("pending", "running"):
            unscored[setting] += 1
    if not scores:
        raise InputError(
            f"no finished trial of `{stored.plan.name}` has a finite `{objective.metric}`."
        )
    means = {setting: statistics.mean(each.values()) for setting, each in scores.items()}
    groups = defaultdict(list)
    for setting in sorted(means, key=lambda setting: objective.loss(means[setting])):
        groups[group_of(file, params[setting])].append(setting)
    return [
        Best(
            group,
            objective.metric,
            means[top],
            list(scores[top]),
            unscored[top],
            params[top],
            1 + len(others),
        )
        for group, (top, *others) in groups.items()
    ]
