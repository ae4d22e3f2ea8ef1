"""`stop`: looking at the answer whenever a further share of the draws is complete."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

from sweep.config.schema import SweepFile
from sweep.events import Looked
from sweep.store.decision import looks_taken
from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import State
from sweep.values import digest

_CHANGED = (
    "Some of these runs were also tested under another stopping rule, analysis or plan. If those "
    "results led to the change, a false answer is likelier than the rule says."
)


class NoEstimate(Exception):
    """The runs so far give nothing to test. The message says why."""


def with_rule(plan: Plan, file: SweepFile, state: State, earlier: Iterable[Plan]) -> Plan:
    """The rule is named by all that its looks depend on. Under another, they start afresh."""
    assert file.stop
    spec = file.analysis.model_dump(exclude_defaults=True) if file.analysis else {}
    outcome = spec.get("outcomes", {}).get(file.stop.outcome, {})
    test = [spec.get(key) for key in ("compare", "baseline", "keep", "pair_by")]
    test += [outcome.get(key) for key in ("controls", "above_median", "goal")]
    asked = [file.stop.model_dump(), test, file.best_step and file.best_step.model_dump()]

    def rule_for(trials: Iterable[PlannedTrial]) -> str:
        return digest([*asked, sorted(trial.key for trial in trials)])[:16]

    trials = plan.in_stage("confirm")
    others = {look["rule"] for t in trials for look in state[t.key].looks} - {rule_for(trials)}
    for then in earlier if others else ():  # an arm or a task may have been added since
        others -= {rule_for(plan.alike(then.in_stage("confirm"), trials))}
    looks = file.stop.draws((file.confirm or file).samples)
    notes = plan.notes + [_CHANGED] * bool(others)
    return replace(plan, stop_rule=rule_for(trials), looks=looks, notes=notes)


@dataclass
class Stopping:
    plan: Plan
    trials: Sequence[PlannedTrial]
    """In the order of their draws."""
    state: State
    test: Callable[[Plan, State, list[int]], str | None]
    """Gives any reason to stop, from the draws of each look up to this one."""

    def __post_init__(self) -> None:
        looks = looks_taken(self.plan, self.state)
        self.reason: str | None = looks[-1]["reason"] if looks else None
        self._taken = [look["draws"] for look in looks]
        self.to_come = [draws for draws in self.plan.looks if draws > max(self._taken, default=0)]
        self._ended = 0

    def looks(self, unsettled: Set[str], warn: Callable[[str], None]) -> Iterator[Looked]:
        """An event for each that is due. One that can tell nothing is skipped, with a warning."""
        # Only whole draws from the first on, since the order of finishing may depend on results.
        while self._ended < len(self.trials) and self.trials[self._ended].key not in unsettled:
            self._ended += 1
        rest = self.trials[self._ended : self._ended + 1]
        while self.to_come and not self.reason and all(t.draw >= self.to_come[0] for t in rest):
            draws = self.to_come.pop(0)
            try:
                self._require_runs(draws)
                self.reason = self.test(self.plan, self.state, [*self._taken, draws])
            except NoEstimate as error:
                warn(f"`stop` cannot look after {draws} draws: {error}")
                continue
            self._taken.append(draws)
            last = next(trial for trial in reversed(self.trials) if trial.draw < draws)
            yield Looked(
                trial=last.key, rule=str(self.plan.stop_rule), draws=draws, reason=self.reason
            )

    def _require_runs(self, draws: int) -> None:
        """An outage must not use up the looks, since no trial is retried after the last."""
        new = [
            self.state[t.key] for t in self.trials if max(self._taken, default=0) <= t.draw < draws
        ]
        if 2 * sum(each.status == "failed" and not each.has_diverged for each in new) >= len(new):
            raise NoEstimate("half or more of its new trials failed. The next run retries them.")
