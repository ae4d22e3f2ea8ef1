"""The test that `stop` makes at a look, which is the report's own on the draws so far."""

from pathlib import Path

import analysis
from analysis.comparison.inputs import guess_goal
from analysis.comparison.stopping import decide
from sweep.results.design import designed_runs, own_instructions
from sweep.results.stored import StoredSweep
from sweep.scheduler.stopping import NoEstimate
from sweep.store.curves import Curves
from sweep.store.plan import Plan
from sweep.store.state import Record, State


def reason_to_stop(plan: Plan, state: State, looks: list[int]) -> str | None:
    """`looks` are the draws of each look, up to this one."""
    stored = StoredSweep(plan, state, Path, lambda _: Curves())
    seen = {t.key for t in plan.trials if t.stage == "search" or t.draw < looks[-1]}
    records = {t.key: state[t.key] if t.key in seen else Record() for t in plan.trials}
    runs, design = designed_runs(stored, own := own_instructions(stored), records)
    assert design.stop
    name, rule = design.stop.outcome, design.stop.model_copy(update={"taken": looks})
    # The other outcomes may await a backfill.
    outcomes = {n: outcome for n, outcome in own.spec.outcomes.items() if n == name}
    try:
        found = analysis.analyze(runs, own.spec.model_copy(update={"outcomes": outcomes}), design)
    except analysis.InputError as error:
        raise NoEstimate(str(error)) from None
    effects = found.comparison.effects[name].values()
    if all(effect.note for effect in effects):
        raise NoEstimate(next((f"{effect.note}." for effect in effects), "there is one arm only."))
    return decide(effects, rule, found.spec.outcomes[name].goal or guess_goal(name) or "maximize")
