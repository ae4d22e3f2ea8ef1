"""A sweep's settings in order of merit, and the trials that confirm the best on fresh seeds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from analysis.ranking import Run, Setting, by_group, is_seed, ranked
from analysis.spec import Objective
from analysis.wording import listed
from sweep.config.blocks import Params
from sweep.config.draws import trial_seed
from sweep.config.schema import SweepFile
from sweep.config.trials import group_of, label, trial_key, values_in
from sweep.events import Chosen
from sweep.store.plan import CELL, PlannedTrial
from sweep.store.state import Record, State
from sweep.values import digest

_FRESH = 2**30
"""Confirming runs take the seeds of the draws from here on, which no search reaches."""
_NONE = Chosen(cell="", runs=[], unscored=0, was_seen=False)

Records = State | Mapping[str, Record]


def ranked_settings(
    file: SweepFile, trials: Sequence[PlannedTrial], records: Records, objective: Objective
) -> list[Setting[str]]:
    trials = [trial.as_run(records[trial.key]) for trial in trials]
    kept = within_keep(
        file, [trial for trial in trials if records[trial.key].status == "finished"], records
    )
    runs = (
        Run(
            trial.key,
            group_of(file, trial.params),
            _setting(file, trial.params),
            values_in(trial.params, file.roles.repeats),
            objective.score(records[trial.key].all_results) if trial.key in kept else None,
            records[trial.key].status not in ("pending", "running"),
        )
        for trial in trials
    )
    return ranked(runs, objective.goal)


def _setting(file: SweepFile, params: Params) -> str:
    """A study's `resolve` may derive further parameters from a repeat, such as a fold's file."""
    return values_in(params, file.tuned) if file.roles.repeats else digest(params)


def within_keep(file: SweepFile, finished: list[PlannedTrial], records: Records) -> set[str]:
    """`keep` on an arm, a task or the stage only chooses what the report shows."""
    keep, shown = file.analysis.keep if file.analysis else {}, ["stage", *file.group_names]
    shown += file.columns_for(shown)
    keep = {name: each for name, each in keep.items() if name.removeprefix("params.") not in shown}
    if not (keep and finished):
        return {trial.key for trial in finished}
    from analysis.comparison import passing_all  # pandas and SciPy load slowly
    from sweep.store.table import trial_table

    rows = [(trial.as_run(records[trial.key]), records[trial.key]) for trial in finished]
    runs = trial_table(
        [(t, record, t.with_defaults(record.defaults, file.when)) for t, record in rows]
    )
    return set(runs["trial"][passing_all(runs, keep)])


def copied_seeds(file: SweepFile) -> Iterator[str]:
    for name in filter(is_seed, [*file.fixed, *file.axes, *file.random] if file.confirm else ()):
        if name not in file.roles.repeats and not (
            file.command and file.fixed.get(name) == "{seed}"
        ):
            yield (
                f"All confirming runs get their winner's `{name}`. If training is seeded with "
                "that, they are copies. Remove it, and use "
                f"`{'{seed}' if file.command else 'trial.seed'}`."
            )


class Confirmation:
    """The second stage of a sweep, as the journal's `Chosen` events leave it."""

    def __init__(self, file: SweepFile, search: Sequence[PlannedTrial], state: State) -> None:
        self._file, self._state = file, state
        self._draws = range(file.confirm.samples if file.confirm else 0)
        self._search = {trial.key: trial for trial in search if file.confirm}
        self._folds = file.roles.folds
        self._groups: defaultdict[str, list[PlannedTrial]] = defaultdict(list)
        for trial in self._search.values():
            self._groups[group_of(file, trial.params)].append(trial)

    def choose(self) -> Iterator[Chosen]:
        """An event for each cell whose best setting is not the one in the journal."""
        assert self._file.objective
        search = list(self._search.values())
        found = by_group(ranked_settings(self._file, search, self._state, self._file.objective))
        for group in filter(found.__contains__, self._groups):
            best, before = found[group][0], self._chosen(group)
            if before.trial in best.scores:
                continue
            winner = next(iter(best.scores))
            models = [params for params, _ in self._models(group, winner)]
            runs = [self._trial(params, draw).key for draw in self._draws for params in models]
            replaced = [] if runs[0] in before.runs else before.runs
            was_seen = any(self._state[key].status == "finished" for key in replaced)
            yield Chosen(
                trial=winner,
                cell=self._cell(group),
                runs=runs,
                unscored=best.lacking,
                was_seen=was_seen or before.was_seen,
            )

    def winners(self) -> dict[str, PlannedTrial | None]:
        """By group. One that has left the plan no longer counts."""
        found = {g: self._search.get(self._chosen(g).trial) for g in self._groups}
        return {group: t and t.as_run(self._state[t.key]) for group, t in found.items()}

    def trials(self) -> list[tuple[PlannedTrial, str | None]]:
        """Each with the key of the trial that it repeats. Without one, it only holds a place."""
        models = [
            (params, key, (self._search[key] if key else trials[0]).cell)
            for group, trials in self._groups.items()
            for params, key in self._models(group, self._chosen(group).trial)
        ]
        return [
            (self._trial(p, draw, cell), key) for draw in self._draws for p, key, cell in models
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
                f"For {listed(lucky)}, no setting had a score on all its repeats in the search. "
                "The best won by the mean of the rest, which flatters it."
            )
        yield from copied_seeds(self._file)

    def _chosen(self, group: str) -> Chosen:
        return self._state.winners.get(self._cell(group), _NONE)

    def _cell(self, group: str) -> str:
        """Unlike the group's name, it stays the same when an axis gains a second value."""
        file, params = self._file, self._groups[group][0].params
        names = {*file.group_names, *file.roles.unclear, *(n for n in file.axes if n in file.by)}
        values = {name: params.get(name) for name in sorted(names)}
        return digest([file.target, file.version, values])[:16]

    def _models(self, group: str, key: str) -> Iterator[tuple[Params, str | None]]:
        """For each fold, the winner's parameters and its trial there."""
        file, trials = self._file, [t.as_run(self._state[t.key]) for t in self._groups[group]]
        winner = next((trial for trial in trials if trial.key == key), None)
        setting = winner and _setting(file, winner.params)
        alike = [
            t for t in trials if winner and self._folds and _setting(file, t.params) == setting
        ]
        own = {values_in(trial.params, self._folds): trial for trial in reversed(alike)}
        known = {*file.group_names, *self._folds, *file.fixed.keys() - file.when.keys()}
        for fold, params in {values_in(t.params, self._folds): t.params for t in trials}.items():
            if model := own.get(fold, winner):
                yield model.params | {n: params[n] for n in self._folds if n in params}, model.key
            else:
                yield {name: value for name, value in params.items() if name in known}, None

    def _trial(self, params: Params, draw: int, cell: str | None = None) -> PlannedTrial:
        file, seed = self._file, trial_seed(self._file.seed, _FRESH + draw)
        params = params | {n: seed for n in file.roles.repeats if is_seed(n) and n in params}
        telling = file.columns_for([*file.group_names, *self._folds])
        name = label(telling, params if cell is None else params | {CELL: cell}, draw, "confirm")
        return PlannedTrial(
            trial_key(file, params, seed), draw, seed, params, name, "confirm", cell=cell
        )
