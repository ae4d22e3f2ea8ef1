"""Filling the slots of an adaptive sweep with values that its study accepts."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace

from analysis.spec import Objective, Objectives
from analysis.validation import Complaint
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import values_in, with_cells
from sweep.events import Suggested
from sweep.scheduler.gaussian_process import GaussianProcess
from sweep.scheduler.pruner import Pruner
from sweep.scheduler.search import Search, Tpe, Tried
from sweep.scheduler.winners import ranked_settings
from sweep.store.plan import PlannedTrial
from sweep.store.state import State
from sweep.study import InputError

_PATIENCE_SECONDS = 0.02


class Sampler:
    def __init__(
        self,
        file: SweepFile,
        trials: Sequence[PlannedTrial],
        state: State,
        accept: Callable[[str, Params], Params],
        pruner: Pruner | None,
        submit: Callable[[Callable[[], Iterator[Params]]], Future[Iterator[Params]]],
    ) -> None:
        assert file.objective
        self._file, self._objective = file, file.objective
        self._state = state
        self._accept = accept
        self._pruner = pruner
        self._space = Space(file)
        self._search = search_for(self._space, file.objective)
        self._submit = submit
        self._coming: tuple[str, Future[Iterator[Params]]] | None = None
        self._slots: dict[str, tuple[int, Params, str]] = {}
        self._searches: defaultdict[str, list[PlannedTrial]] = defaultdict(list)
        """Cells that differ only in their repeats share one."""
        for trial, cell in with_cells(self._space, trials):
            cell = (
                {n: trial.params[n] for n in file.axes if n in trial.params}
                if trial.is_earlier
                else cell
            )
            search = values_in(cell, cell.keys() - file.roles.repeats)
            self._slots[trial.key] = trial.draw, cell, search
            self._searches[search].append(trial)
        self._has_warned = False

    def is_ready(self, key: str, parent: str | None) -> bool:
        """Whether `suggest` would be quick. If not, the work goes on in the background."""
        return bool(wait([self._candidates(key, parent)], _PATIENCE_SECONDS).done)

    def suggest(self, key: str, parent: str | None) -> tuple[Suggested, str | None]:
        """With a warning the first time that the study refuses any values."""
        (_, cell, _), reason, warning = self._slots[key], "", None
        for values in self._candidates(key, parent).result():
            try:
                params = self._accept(key, self._space.params(cell, values))
            except (Complaint, InputError) as error:
                reason = _reason(error)
                continue
            if reason and not self._has_warned:
                self._has_warned = True
                warning = (
                    f"the study refused a suggestion: {reason} Other values take the place of such "
                    "ones. To leave them out of the search, narrow `random` or add to `exclude`."
                )
            return Suggested(trial=key, values=values, params=params), warning
        raise InputError(f"the study refuses all that the search suggests: {reason}")

    def _candidates(self, key: str, parent: str | None) -> Future[Iterator[Params]]:
        if self._coming and self._coming[0] == key:
            return self._coming[1]
        draw, cell, search = self._slots[key]
        repeats = (t.key for t in self._searches[search] if t.draw == draw and not t.is_earlier)
        theirs = (self._state[other].suggestion for other in (parent or "", *repeats))
        inherited = [values for values in theirs if values is not None]
        past = [] if inherited else list(self._tried(self._searches[search]))
        found = itertools.chain(inherited, self._search.candidates(cell, draw, past))
        self._coming = key, self._submit(lambda: itertools.chain([next(found)], found))
        return self._coming[1]

    def _tried(self, trials: list[PlannedTrial]) -> Iterator[Tried]:
        """One for each draw, with the scores that its setting is ranked by."""
        state, pruner, random = self._state, self._pruner, self._file.random
        begun = [t for t in trials if state[t.key].suggestion is not None or self._is_done(t)]
        means = [self._means(begun, goal) for goal in self._objective.each]
        draws = defaultdict(list)
        for trial in sorted(trials, key=lambda trial: not trial.is_earlier):
            draws[trial.draw, trial.is_earlier and values_in(trial.params, random)].append(trial)
        for repeats in draws.values():
            records = {trial.key: state[trial.key] for trial in repeats}
            values = next(
                (r.suggestion for r in records.values() if r.suggestion is not None), None
            )
            if (first := repeats[0]).is_earlier and len(repeats) < len(draws[0, False]):
                continue  # its other repeats will never run, which says nothing against it
            if first.is_earlier or (values is None and self._is_done(first)):
                values = {name: first.params[name] for name in random if name in first.params}
            if values is None:
                continue
            has_ended = all(r.status not in ("pending", "running") for r in records.values())
            scores = [each[first.key] for each in means if has_ended and first.key in each]
            tried = Tried(values, has_ended, scores if len(scores) == len(means) else ())
            pruned = (k for k, r in records.items() if r.status == "pruned" and not r.is_stopped)
            if pruner and (key := next(pruned, None)):
                tried = replace(tried, pruned_at=pruner.latest(key), standing=pruner.standing(key))
            yield tried

    def _is_done(self, trial: PlannedTrial) -> bool:
        """One from a random search is so without a suggestion."""
        return self._state[trial.key].status == "finished"

    def _means(self, trials: list[PlannedTrial], goal: Objective) -> dict[str, float]:
        settings = ranked_settings(self._file, trials, self._state, goal)
        whole = (each for each in settings if each.lacking <= settings[0].lacking)
        return {run.key: each.mean for each in whole for run in each.runs}


def search_for(space: Space, objective: Objectives) -> Search:
    """A Gaussian process cannot model a parameter that applies to only some suggestions."""
    random = space.file.random.keys()
    is_conditional = any((space.basis([name]) - {name}) & random for name in random)
    kind = GaussianProcess if space.file.search == "bayes" and not is_conditional else Tpe
    return kind(space, objective)


def _reason(error: Complaint | InputError) -> str:
    path = error.path if isinstance(error, Complaint) else ()
    return f"{'.'.join(map(str, path))}: {error}" if path else str(error)
