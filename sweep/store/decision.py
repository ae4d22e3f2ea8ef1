"""Where a sweep stands with its stopping rule and its time budget."""

from collections.abc import Mapping
from dataclasses import dataclass

from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import Look, Record, State


@dataclass(frozen=True)
class Stopped:
    reason: str
    draws: int

    def __str__(self) -> str:
        why = "the time budget ran out" if self.reason == "time_budget" else self.reason
        return f"Stopped after {self.draws:,} draw{'s' * (self.draws != 1)}: {why}."


def looks_taken(plan: Plan, records: State | Mapping[str, Record]) -> list[Look]:
    """Under the plan's own rule, in order."""
    trials = plan.trials if plan.stop_rule else ()
    return [look for t in trials for look in records[t.key].looks if look["rule"] == plan.stop_rule]


def decision(plan: Plan, records: State | Mapping[str, Record]) -> Stopped | None:
    looks = looks_taken(plan, records)
    return next((Stopped(look["reason"], look["draws"]) for look in looks if look["reason"]), None)


def needed(plan: Plan, state: State) -> list[PlannedTrial]:
    """The trials that may yet run. A decision ends only the stage that it tested."""
    is_decided = decision(plan, state)
    return [trial for trial in plan.trials if not is_decided or trial.stage == "search"]


def stopped(plan: Plan, state: State) -> Stopped | None:
    draws = [t.draw for t in needed(plan, state) if state[t.key].status in ("pending", "running")]
    if not draws:
        return decision(plan, state)
    return Stopped("time_budget", draws[0]) if state.is_out_of_time else None


def next_look(plan: Plan, state: State) -> int | None:
    """After how many draws."""
    if not plan.stop_rule or decision(plan, state):
        return None
    trials = plan.in_stage("confirm")
    draws = (trial.draw for trial in trials if state[trial.key].status in ("pending", "running"))
    whole = max([next(draws, plan.looks[-1]), *(x["draws"] for x in looks_taken(plan, state))])
    return next((look for look in plan.looks if look > whole), None)
