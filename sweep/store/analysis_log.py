"""When a sweep's results were looked at, so that a report can say that it grew afterwards.

An analysis holds no lock, so each adds a line: how many trials were `planned`, and the journal's
time when the last of them had finished. With `confirm`, only the confirming trials count,
and with `stop` only those up to its decision.
"""

import json
from contextlib import suppress

from sweep.store.decision import decision
from sweep.store.folder import FORMAT, SweepFolder, check_format
from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import State


def record_analysis(folder: SweepFolder, plan: Plan, state: State) -> None:
    ends = _ends(plan, state)
    planned = len(_needed(plan, state))
    if ends and not any(size == planned and min(ends) <= at for size, at in _analyses(folder)):
        entry = {"format": FORMAT, "planned": planned, "finished_by": max(ends)}
        # A store may be read-only, and the report matters more than this record.
        with suppress(OSError), folder.analyses.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")  # A torn line before it stays a line of its own.


def extended_from(folder: SweepFolder, plan: Plan, state: State) -> int | None:
    """The size of the smallest plan whose results were seen before its arms and tasks got more."""
    trials, sizes = _needed(plan, state), []
    for size, at in _analyses(folder):
        seen = [
            t for t in trials if state[t.key].status == "finished" and state[t.key].updated <= at
        ]
        alike = plan.alike(seen, trials) if seen else []
        # Not if an edit replaced every trial that was seen, or only brought old ones back.
        records = (state[trial.key] for trial in alike)
        is_new = (
            not r.last_started or (r.status == "finished" and r.updated > at) for r in records
        )
        sizes += [size] if size < len(alike) and any(is_new) else []
    return min(sizes, default=None)


def _needed(plan: Plan, state: State) -> list[PlannedTrial]:
    decided = decision(plan, state)
    return [t for t in plan.in_stage("confirm") if not decided or t.draw < decided.draws]


def _ends(plan: Plan, state: State) -> list[float]:
    records = (state[trial.key] for trial in _needed(plan, state))
    return [record.updated for record in records if record.status == "finished"]


def _analyses(folder: SweepFolder) -> list[tuple[int, float]]:
    analyses = []
    with suppress(OSError):
        for line in folder.analyses.read_bytes().splitlines():
            try:
                entry = dict(json.loads(line))
            except (ValueError, TypeError):
                continue
            check_format(entry.get("format"), folder.analyses)
            analyses.append((entry["planned"], entry["finished_by"]))
    return analyses
