"""The best setting of each cell, and the trials that confirm it on fresh seeds."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.spec import Objective
from analysis.wording import listed
from sweep.config.blocks import Params
from sweep.config.draws import trial_seed
from sweep.config.schema import SweepFile
from sweep.config.trials import group_of, label, trial_key
from sweep.events import Chosen
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record, State
from sweep.values import digest

_FRESH = 2**30
"""Confirming runs take the seeds of the draws from here on, which no search reaches."""
_NONE = Chosen(cell="", runs=[], unscored=0, was_seen=False)
_SEEDS = ("seed", "random_seed", "manual_seed", "random_state")


@dataclass
class Setting:
    """Trials that differ only in their seeds."""

    params: Params
    scores: dict[str, float] = field(default_factory=dict)
    unscored: int = 0

    @property
    def mean(self) -> float:
        return statistics.mean(self.scores.values())


def ranked_settings(
    file: SweepFile,
    trials: Sequence[PlannedTrial],
    records: State | Mapping[str, Record],
    objective: Objective,
) -> dict[str, list[Setting]]:
    """Those with a score in each group. The best come first, and of equals the first planned."""
    settings: dict[str, Setting] = {}
    for trial in trials:
        params = trial.as_run(record := records[trial.key]).params
        setting = settings.setdefault(digest(params), Setting(params))
        score = objective.score(record.all_results)
        if record.status == "finished" and score is not None:
            setting.scores[trial.key] = score
        elif record.status not in ("pending", "running"):
            setting.unscored += 1
    groups = defaultdict(list)
    scored = (setting for setting in settings.values() if setting.scores)
    for setting in sorted(scored, key=lambda setting: objective.loss(setting.mean)):
        groups[group_of(file, setting.params)].append(setting)
    return dict(groups)


def copied_seeds(file: SweepFile) -> Iterator[str]:
    for name in filter(file.sections_of, _SEEDS if file.confirm else ()):
        if file.command and file.fixed.get(name) == "{seed}":
            continue
        yield (
            f"All confirming runs get their winner's `{name}`. If training is seeded with that, "
            f"they are copies. Remove it, and use `{'{seed}' if file.command else 'trial.seed'}`."
        )


class Confirmation:
    """The second stage of a sweep, as the journal's `Chosen` events leave it."""

    def __init__(self, file: SweepFile, search: Sequence[PlannedTrial], state: State) -> None:
        self._file, self._state = file, state
        self._draws = range(file.confirm.samples if file.confirm else 0)
        self._search = {trial.key: trial for trial in search if file.confirm}
        self._groups = {group_of(file, t.params): t.params for t in self._search.values()}

    def choose(self) -> Iterator[Chosen]:
        """An event for each cell whose best setting is not the one in the journal."""
        assert self._file.objective
        search = list(self._search.values())
        ranked = ranked_settings(self._file, search, self._state, self._file.objective)
        for group in filter(ranked.__contains__, self._groups):
            best, before = ranked[group][0], self._chosen(group)
            if before.trial in best.scores:
                continue
            runs = [self._trial(best.params, draw).key for draw in self._draws]
            replaced = [] if runs[0] in before.runs else before.runs
            was_seen = any(self._state[key].status == "finished" for key in replaced)
            yield Chosen(
                trial=next(iter(best.scores)),
                cell=self._cell(group),
                runs=runs,
                unscored=best.unscored,
                was_seen=was_seen or before.was_seen,
            )

    def winners(self) -> dict[str, PlannedTrial | None]:
        """By group. One that has left the plan no longer counts."""
        found = {g: self._search.get(self._chosen(g).trial) for g in self._groups}
        return {group: t and t.as_run(self._state[t.key]) for group, t in found.items()}

    def trials(self) -> list[tuple[PlannedTrial, PlannedTrial | None]]:
        """Each with the winner that it confirms. Without one, it only holds a place in the plan."""
        winners = self.winners().items()
        return [
            (self._trial(winner.params, draw) if winner else self._stand_in(group, draw), winner)
            for draw in self._draws
            for group, winner in winners
        ]

    def notes(self) -> Iterator[str]:
        if seen := [group for group in self._groups if self._chosen(group).was_seen]:
            whose = f" of {listed(seen)}" if any(seen) else ""
            yield (
                f"The confirming runs{whose} replace earlier ones, because the sweep was changed. "
                "If you changed it after seeing their results, the comparison is biased."
            )
        if lucky := [g or "the sweep" for g in self._groups if self._chosen(g).unscored]:
            yield (
                f"For {listed(lucky)}, the best setting failed or was pruned on some of its seeds "
                "in the search. It won by the mean of the rest, which flatters it."
            )
        yield from copied_seeds(self._file)

    def _chosen(self, group: str) -> Chosen:
        return self._state.winners.get(self._cell(group), _NONE)

    def _cell(self, group: str) -> str:
        """Unlike the group's name, it stays the same when an axis gains a second value."""
        file = self._file
        names = {*file.group_names, *(n for n in file.axes if file.random or n in file.by)}
        values = {name: self._groups[group].get(name) for name in sorted(names)}
        return digest([file.target, file.version, values])[:16]

    def _trial(self, params: Params, draw: int) -> PlannedTrial:
        file, seed = self._file, trial_seed(self._file.seed, _FRESH + draw)
        name = label(file.group_names, params, draw, "confirm")
        return PlannedTrial(trial_key(file, params, seed), draw, seed, params, name, "confirm")

    def _stand_in(self, group: str, draw: int) -> PlannedTrial:
        known = {*self._file.group_names, *self._file.fixed.keys() - self._file.when.keys()}
        return self._trial({n: v for n, v in self._groups[group].items() if n in known}, draw)
