"""What "best" means: each parameter's role, and the settings in order of merit.

Nothing here loads pandas, since a running sweep asks too.
"""

import operator
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from analysis.wording import short

_SPLIT = r"\w*(split|data|fold|cv)\w*_seed"
_SEED = rf"(?!{_SPLIT})(\w+_|random|manual)?seed|random_?state"
_FOLD = rf"((cv|test|val|valid)_?)?fold(_?(id|idx|index|no|num|number))?|{_SPLIT}"

Key = TypeVar("Key", bound=Hashable)


def is_seed(name: str) -> bool:
    """Whether it seeds training, so that runs that differ in it are independent.

    >>> [is_seed(name) for name in ("trainer.Seed", "torch-seed", "split_seed", "seeds")]
    [True, True, False, False]
    """
    return _is_spelt(name, _SEED)


def is_repeat(name: str) -> bool:
    return _is_spelt(name, f"{_SEED}|{_FOLD}")


def _is_spelt(name: str, pattern: str) -> bool:
    last = re.split(r"[./]", name)[-1].strip()
    return bool(re.fullmatch(pattern, re.sub(r"[- ]", "_", last), re.IGNORECASE))


class Roles(NamedTuple):
    repeats: list[str]
    """A setting's score is its mean over these."""
    tuned: list[str]
    """The winner is chosen among their values."""
    unclear: list[str]
    """Of the grid, with no role. Like an arm or a task, each of their values has its own winner."""

    @property
    def folds(self) -> list[str]:
        return folds_among(self.repeats)


def folds_among(repeats: Iterable[str]) -> list[str]:
    """The repeats that are no seeds, so that their runs may share data."""
    return [name for name in repeats if not is_seed(name)]


def roles_of(
    grid: Sequence[str],
    drawn: Sequence[str],
    arm_and_tasks: Collection[str],
    tune: Collection[str],
    average_over: Collection[str],
) -> Roles:
    """
    >>> roles_of(["arch", "size", "cv.fold", "n_folds"], ["lr"], ["arch"], ["size"], [])
    Roles(repeats=['cv.fold'], tuned=['size', 'lr'], unclear=['n_folds'])
    """
    free = [name for name in dict.fromkeys([*grid, *average_over]) if name not in arm_and_tasks]
    repeats = [n for n in free if n in average_over or (is_repeat(n) and n not in tune)]
    unclear = [name for name in free if drawn and name not in tune and name not in repeats]
    return Roles(repeats, [n for n in (*free, *drawn) if n not in repeats + unclear], unclear)


class Run(NamedTuple, Generic[Key]):
    key: Key
    group: Hashable
    """Equal for the runs that compete."""
    setting: Hashable
    repeat: Hashable
    score: float | None
    """None unless it finished within `keep`, with a finite value."""
    has_ended: bool


@dataclass
class Setting(Generic[Key]):
    group: Hashable
    runs: list[Run[Key]] = field(default_factory=list)
    scores: dict[Key, float] = field(default_factory=dict)
    mean: float = 0.0
    lacking: int = 0
    """How many of its repeats have no score."""


def ranked(runs: Iterable[Run[Key]], goal: str | None) -> list[Setting[Key]]:
    """The settings that have a score, by their mean. Of equals, the first given comes first.

    One that lacks a share of its repeats comes after all that lack less, whatever its mean.
    """
    settings: dict[Hashable, Setting[Key]] = {}
    repeats: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    for run in runs:
        settings.setdefault((run.group, run.setting), Setting(run.group)).runs.append(run)
        repeats[run.group].add(run.repeat)
    for each in settings.values():
        each.scores = {run.key: run.score for run in each.runs if run.score is not None}
        absent = repeats[each.group] - {run.repeat for run in each.runs if run.key in each.scores}
        lost = sum(run.has_ended and run.score is None for run in each.runs)
        each.lacking, values = max(len(absent), lost), list(each.scores.values())
        each.mean = statistics.mean(values) if values[1:] else sum(values)
    sign = -1 if goal == "maximize" else 1
    scored = (each for each in settings.values() if each.scores)
    return sorted(scored, key=lambda each: (each.lacking / len(each.scores), sign * each.mean))


def pareto_front(
    rankings: Sequence[Sequence[Setting[Key]]], goals: Sequence[str]
) -> list[list[Setting[Key]]]:
    """From one ranking for each goal: the settings that no other of their group beats on all.

    Each comes as those rankings have it, and in the order of the first.
    """
    others = [{setting.runs[0].key: setting for setting in ranking} for ranking in rankings]
    known = [key for key in others[0] if all(key in ranking for ranking in others)]
    signs = [-1 if goal == "maximize" else 1 for goal in goals]
    fronts: defaultdict[Hashable, list[Key]] = defaultdict(list)
    losses = {k: [sign * of[k].mean for sign, of in zip(signs, others, strict=True)] for k in known}
    lacking = {key: max(ranking[key].lacking for ranking in others) for key in known}
    for key in sorted(known, key=lambda key: (lacking[key], losses[key])):
        front = fronts[others[0][key].group]
        rivals = (losses[rival] for rival in front if losses[rival] != losses[key])
        is_beaten = any(all(map(operator.le, rival, losses[key])) for rival in rivals)
        if not (is_beaten or (front and lacking[key] > lacking[front[0]])):
            front.append(key)
    return [[ranking[key] for ranking in others] for front in fronts.values() for key in front]


def passed_over(settings: Sequence[Setting[Key]], goal: str | None) -> str:
    """Why the first of a group's is the best, if another has a better mean."""
    other = (max if goal == "maximize" else min)(settings, key=lambda each: each.mean)
    return (
        f"Another setting has a better mean, {short(other.mean)}, but a score in only "
        f"{len(other.scores)} of its {len(other.scores) + other.lacking} repeats."
    ) * (other.mean != settings[0].mean)


def by_group(settings: Iterable[Setting[Key]]) -> dict[Hashable, list[Setting[Key]]]:
    groups = defaultdict(list)
    for setting in settings:
        groups[setting.group].append(setting)
    return dict(groups)
