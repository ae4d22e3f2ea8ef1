"""Saying after the first trial what the report would say only after the last."""

from collections.abc import Iterator

from analysis import InputError
from analysis.spec import named_columns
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
        named = named_columns(file.analysis) if file.analysis else ()
        doubtful = {name: place for place, name in named if name not in results ^ parameters}
        if not doubtful:
            return
        from analysis.runs import require_column  # pandas loads slowly
        from sweep.store.table import run_table

        runs = run_table(self._plan, self._history.records)
        for name, place in doubtful.items():
            try:
                require_column(runs, name, f"analysis.{place}")
            except InputError as error:
                yield str(error)
