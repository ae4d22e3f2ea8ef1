"""Filling the slots of an adaptive sweep with values that its study accepts."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from analysis.validation import Complaint
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import values_in, with_cells
from sweep.events import Suggested
from sweep.scheduler.pruner import Pruner
from sweep.scheduler.tpe import Tpe, Tried
from sweep.scheduler.winners import ranked_settings
from sweep.store.plan import PlannedTrial
from sweep.store.state import State
from sweep.study import InputError


class Sampler:
    def __init__(
        self,
        file: SweepFile,
        trials: Sequence[PlannedTrial],
        state: State,
        accept: Callable[[str, Params], Params],
        pruner: Pruner | None,
    ) -> None:
        assert file.objective
        self._file, self._objective = file, file.objective
        self._state = state
        self._accept = accept
        self._pruner = pruner
        self._space = Space(file)
        self._search = Tpe(self._space, self._objective)
        self._slots: dict[str, tuple[int, Params, str]] = {}
        self._searches: defaultdict[str, list[PlannedTrial]] = defaultdict(list)
        """Cells that differ only in their repeats share one."""
        for trial, cell in with_cells(self._space, trials):
            search = values_in(cell, cell.keys() - file.roles.repeats)
            self._slots[trial.key] = trial.draw, cell, search
            self._searches[search].append(trial)
        self._has_warned = False

    def suggest(self, key: str, parent: str | None) -> tuple[Suggested, str | None]:
        """With a warning the first time that the study refuses any values."""
        (draw, cell, search), reason, warning = self._slots[key], "", None
        trials = self._searches[search]
        earlier = [*filter(None, [parent]), *(t.key for t in trials if t.draw == draw)]
        inherited = [v for other in earlier if (v := self._state[other].suggestion) is not None]
        past = [] if inherited else list(self._tried(trials))
        for values in itertools.chain(inherited, self._search.candidates(cell, draw, past)):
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

    def _tried(self, trials: list[PlannedTrial]) -> Iterator[Tried]:
        """One for each draw, with the score that its setting is ranked by."""
        state, pruner = self._state, self._pruner
        begun = [trial for trial in trials if state[trial.key].suggestion is not None]
        settings = ranked_settings(self._file, begun, state, self._objective)
        whole = (each for each in settings if each.lacking <= settings[0].lacking)
        means = {run.key: each.mean for each in whole for run in each.runs}
        for _, repeats in itertools.groupby(trials, key=lambda trial: trial.draw):
            records = {trial.key: state[trial.key] for trial in repeats}
            key = next((key for key in records if records[key].suggestion is not None), None)
            if key is None:
                continue
            has_ended = all(r.status not in ("pending", "running") for r in records.values())
            pruned = (pruner.latest(k) for k in records if pruner and records[k].status == "pruned")
            score = means.get(key) if has_ended else None
            yield Tried(state[key].suggestion or {}, has_ended, score, next(pruned, None))


def _reason(error: Complaint | InputError) -> str:
    path = error.path if isinstance(error, Complaint) else ()
    return f"{'.'.join(map(str, path))}: {error}" if path else str(error)
