"""The test that `stop` makes at a look, which is the report's own on the draws so far."""

from pathlib import Path

import analysis
from sweep.results.design import designed_runs, own_instructions
from sweep.results.stored import StoredSweep
from sweep.scheduler.stopping import NoEstimate
from sweep.store.curves import Curves
from sweep.store.plan import Plan
from sweep.store.state import State
from sweep.study import InputError


def reason_to_stop(plan: Plan, state: State, looks: list[int]) -> str | None:
    """`looks` are the draws of each look, up to this one."""
    stored = StoredSweep(plan, state, Path, lambda _: Curves())
    runs, design = designed_runs(
        stored, own := own_instructions(stored), {t.key: state[t.key] for t in plan.trials}
    )
    assert design.stop
    # As if it stopped here, so that the later draws are left out.
    name, rule = (
        design.stop.outcome,
        design.stop.model_copy(update={"taken": looks, "reason": "inconclusive"}),
    )
    # The other outcomes may await a backfill.
    outcomes = {n: outcome for n, outcome in own.spec.outcomes.items() if n == name}
    try:
        spec = own.spec.model_copy(update={"outcomes": outcomes})
        found = analysis.analyze(runs, spec, design.model_copy(update={"stop": rule})).comparison
    except InputError as error:
        raise NoEstimate(str(error)) from None
    if not (fit := found.fits[name]).weights:
        notes = (f"{fit.leading(arm).note}." for arm in found.arms[1:])
        raise NoEstimate(next(notes, "there is one arm only."))
    return found.decision(name)
