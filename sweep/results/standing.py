"""Where a sweep stands now: its running trials' latest values, and the best so far."""

from dataclasses import dataclass

from analysis.best_step import curve_name
from sweep.results.stored import StoredSweep
from sweep.study import InputError
from sweep.values import brief

_MOST_VALUES = 4


@dataclass(frozen=True)
class Running:
    trial: str
    name: str
    step: int | None
    values: dict[str, float]

    def __str__(self) -> str:
        shown = [f"{name} {brief(value)}" for name, value in self.values.items()][:_MOST_VALUES]
        return (
            "nothing logged yet" if self.step is None else f"step {self.step}: {', '.join(shown)}"
        )


@dataclass(frozen=True)
class Leader:
    group: str
    metric: str
    value: float
    trial: str
    name: str

    def __str__(self) -> str:
        whose = f" with {self.group}" * bool(self.group)
        return f"Best so far{whose}: {self.metric} {brief(self.value)} ({self.name})"


def running(stored: StoredSweep) -> list[Running]:
    """The objective's curve comes first, since only a few are shown."""
    found, objective = [], stored.plan.written.get("objective") or {}
    first = curve_name(objective.get("metric", ""))
    for trial in (trial for trial in stored.plan.trials if trial.key in stored.state.running):
        curves = {name: curve for name, curve in stored.curves(trial.key).items() if curve.steps}
        step = max((curve.steps[-1] for curve in curves.values()), default=None)
        values = {n: curves[n].values[-1] for n in sorted(curves, key=lambda n: n != first)}
        found.append(Running(trial.key, trial.label, step, values))
    return found


def leaders(stored: StoredSweep) -> list[Leader]:
    if not stored.plan.written.get("objective"):
        return []
    from sweep.results import ranking  # `status` otherwise does without the schema

    try:
        found = ranking.best_of_each_group(stored, ranking.chosen_objective(stored, None, None))
    except InputError:  # none has a score yet
        return []
    labels = {trial.key: trial.label for trial in stored.plan.trials}
    return [Leader(b.group, b.metric, b.value, b.trials[0], labels[b.trials[0]]) for b in found]
