"""A saved view of a sweep's runs, since MLflow's own table shows no parameter or result."""

from collections.abc import Iterable

from sweep.config.schema import AnalysisFile
from sweep.store.plan import Plan, PlannedTrial
from sweep.tracking.fields import IN_PLAN_TAG, MAX_VALUE, STAGE_TAG, key_for
from sweep.tracking.private import saved_view


class View:
    """The latest plan's runs, best first, with the compared factor and the outcomes in front."""

    def __init__(self, plan: Plan, file: AnalysisFile) -> None:
        self._first, self._file = plan.trials[0], file
        self.parameters: dict[str, None] = {}
        self.results: dict[str, None] = {}
        self.add(plan.trials)

    def add(self, trials: Iterable[PlannedTrial]) -> None:
        """Show each parameter in which these differ."""
        first = self._first.named | self._first.params
        for own in (trial.named | trial.params for trial in trials):
            self.parameters |= dict.fromkeys(n for n in first | own if own.get(n) != first.get(n))

    def as_tag(self) -> str:
        """With as many columns as it has room for."""
        file = self._file
        asked = [*(file.analysis.outcomes if file.analysis else ())]
        asked += [file.objective.metric] if file.objective else []
        columns = _columns("params", [n for n in self.parameters if n == file.compared])
        columns += [f"tags.`{STAGE_TAG}`"] if self._first.stage else []
        columns += _columns("metrics", [name for name in asked if name in self.results])
        columns += _columns("params", self.parameters) + _columns("metrics", self.results)
        columns = list(dict.fromkeys(columns))
        search, order = f"tags.`{IN_PLAN_TAG}` = 'true'", None
        if objective := file.objective:
            order = _columns("metrics", [objective.metric])[0], objective.goal == "minimize"
        while True:
            text = saved_view("Parameters and results", search, columns, order)
            if len(text) <= MAX_VALUE:
                return text
            columns = columns[: len(columns) * 9 // 10]


def _columns(kind: str, names: Iterable[str]) -> list[str]:
    return [f"{kind}.`{key_for(name)}`" for name in names]
