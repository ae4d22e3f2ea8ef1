"""Filling the slots of an adaptive sweep with values that its study accepts."""

from collections import defaultdict
from collections.abc import Callable

from sweep import screen
from sweep.complaints import Complaint
from sweep.config.blocks import Params
from sweep.config.space import Space
from sweep.config.trials import with_cells
from sweep.driver.plan import CheckedSweep
from sweep.scheduler.tpe import Tpe, Tried
from sweep.store.journal import Recorder
from sweep.study import InputError
from sweep.values import digest


class Suggester:
    def __init__(
        self,
        sweep: CheckedSweep,
        recorder: Recorder,
        accept: Callable[[str, Params], Params],
        last_point: Callable[[str], tuple[int, float] | None],
    ) -> None:
        """`accept` gives a trial's parameters as the study resolves them, or raises."""
        assert sweep.file.objective
        self._objective = sweep.file.objective
        self._recorder = recorder
        self._accept = accept
        self._last_point = last_point
        self._space = Space(sweep.file)
        self._search = Tpe(self._space, self._objective)
        self._slots: dict[str, tuple[int, Params]] = {}
        self._cells: defaultdict[str, list[str]] = defaultdict(list)
        for trial, cell in with_cells(self._space, sweep.trials):
            self._slots[trial.key] = trial.draw, cell
            self._cells[digest(cell)].append(trial.key)
        self._has_warned = False

    def params(self, key: str) -> Params:
        """Those in the journal. A trial that has none there gets them now."""
        known = self._recorder.state[key].params
        return self._suggest(key) if known is None else known

    def _suggest(self, key: str) -> Params:
        draw, cell = self._slots[key]
        past = [tried for other in self._cells[digest(cell)] if (tried := self._tried(other))]
        for values in self._search.candidates(cell, draw, past):
            try:
                params = self._accept(key, self._space.params(cell, values))
            except (Complaint, InputError) as error:
                self._warn(reason := _reason(error))
            else:
                self._recorder.record(
                    {"event": "suggested", "trial": key, "values": values, "params": params}
                )
                return params
        raise InputError(f"the study refuses all that the search suggests: {reason}")

    def _tried(self, key: str) -> Tried | None:
        record = self._recorder.state[key]
        if record.suggestion is None:
            return None
        return Tried(
            record.suggestion,
            has_ended=record.status not in ("pending", "running"),
            score=self._objective.score(record.results) if record.status == "finished" else None,
            pruned_at=self._last_point(key) if record.status == "pruned" else None,
        )

    def _warn(self, reason: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            screen.warn(
                f"the study refused a suggestion: {reason} Other values take the place of such "
                "ones. To leave them out of the search, narrow `random` or add to `exclude`."
            )


def _reason(error: Complaint | InputError) -> str:
    path = error.path if isinstance(error, Complaint) else ()
    return f"{'.'.join(map(str, path))}: {error}" if path else str(error)
