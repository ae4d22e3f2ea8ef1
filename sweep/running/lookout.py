"""Saying after the first trial what the report would say only after the last."""

from collections.abc import Iterable, Iterator

from analysis import InputError, Spec
from sweep import screen
from sweep.planning.schema import SweepFile
from sweep.store.history import History
from sweep.store.plan import Plan

NO_RESULTS = (
    "the program printed no line of JSON, so there is no result. "
    'In Python: print(json.dumps({"loss": loss})), with no `indent`.'
)


class Lookout:
    """It only warns: another arm may have the result, or a backfill may add it."""

    def __init__(self, file: SweepFile, plan: Plan, history: History) -> None:
        self._file = file
        self._plan = plan
        self._history = history
        self._started: set[str] = set()
        self._has_looked = False

    def note_start(self, key: str) -> None:
        """Looks at the first trial that has finished since this run began, if there is one yet."""
        if self._has_looked:
            return
        statuses = {other: self._history[other].status for other in self._started}
        self._started = {key, *(other for other in statuses if statuses[other] == "running")}
        if first := next((other for other in statuses if statuses[other] == "finished"), None):
            self._has_looked = True
            if self._file.command and not self._history[first].results:
                screen.warn(NO_RESULTS)
            elif problems := " ".join(self._problems(first)):
                screen.warn(
                    f"after the first trial, {problems} The sweep goes on: `analysis` can be "
                    "corrected afterwards, and no trial runs again for that."
                )

    def _problems(self, key: str) -> Iterator[str]:
        file, results = self._file, self._history[key].results.keys()
        parameters = {*file.fixed, *file.grid, *file.random, *self._plan.defaults}
        doubtful = [(n, at) for n, at in _names(file.analysis) if n not in results ^ parameters]
        if not doubtful:
            return
        from analysis.columns import find_column, unknown_column  # pandas loads slowly
        from sweep.store.table import run_table

        runs = run_table(self._plan, self._history.records)
        for name, place in doubtful:
            try:
                if find_column(runs, name) is None:
                    yield str(unknown_column(runs, name, place))
            except InputError as ambiguity:
                yield f"analysis.{place}: {ambiguity}"


def _names(spec: Spec | None) -> Iterator[tuple[str, str]]:
    """Each column that the analysis reads, with the key that names it."""
    if spec is None:
        return
    keys: dict[str, Iterable[str | None]] = {
        "compare": [spec.compare],
        "by": spec.by,
        "pair_by": spec.pair_by or [],
        "keep": spec.keep,
        **{f"outcomes.{n}": [*o.controls, o.above_median] for n, o in spec.outcomes.items()},
        "outcomes": spec.outcomes,
    }
    yield from {name: key for key, names in keys.items() for name in names if name}.items()
