"""Filling the slots of an adaptive sweep with values that its study accepts."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence

from analysis.validation import Complaint
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import with_cells
from sweep.events import Suggested
from sweep.scheduler.pruner import Pruner
from sweep.scheduler.tpe import Tpe, Tried
from sweep.store.plan import PlannedTrial
from sweep.store.state import State
from sweep.study import InputError
from sweep.values import digest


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
        self._objective = file.objective
        self._state = state
        self._accept = accept
        self._pruner = pruner
        self._space = Space(file)
        self._search = Tpe(self._space, self._objective)
        self._slots: dict[str, tuple[int, Params]] = {}
        self._cells: defaultdict[str, list[str]] = defaultdict(list)
        for trial, cell in with_cells(self._space, trials):
            self._slots[trial.key] = trial.draw, cell
            self._cells[digest(cell)].append(trial.key)
        self._has_warned = False

    def suggest(self, key: str, parent: str | None) -> tuple[Suggested, str | None]:
        """With a warning the first time that the study refuses any values."""
        (draw, cell), reason, warning = self._slots[key], "", None
        past = [tried for other in self._cells[digest(cell)] if (tried := self._tried(other))]
        inherited = [self._state[parent].suggestion or {}] if parent else []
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

    def _tried(self, key: str) -> Tried | None:
        record = self._state[key]
        if record.suggestion is None:
            return None
        return Tried(
            record.suggestion,
            has_ended=record.status not in ("pending", "running"),
            score=self._objective.score(record.all_results)
            if record.status == "finished"
            else None,
            pruned_at=self._pruner.latest(key)
            if self._pruner and record.status == "pruned"
            else None,
        )


def _reason(error: Complaint | InputError) -> str:
    path = error.path if isinstance(error, Complaint) else ()
    return f"{'.'.join(map(str, path))}: {error}" if path else str(error)
