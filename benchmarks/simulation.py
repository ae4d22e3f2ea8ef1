"""A sweep through the real scheduler, with a function of the job in place of each trial."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from analysis.io import yaml12
from sweep.config.schema import SweepFile
from sweep.config.trials import expand
from sweep.results.looks import reason_to_stop
from sweep.results.stored import StoredSweep
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.stopping import Stopping, with_rule
from sweep.scheduler.winners import Confirmation
from sweep.store.curves import Curves
from sweep.store.plan import Plan
from sweep.store.state import Event, State
from sweep.worker.job import Assignment

Trial = Callable[[Assignment], Iterator[tuple[float, Event]]]
"""Gives a trial's events after `started`, each with the time that it takes to come."""

_INPUTS: Event = {"code": "", "data": None, "defaults": {}, "versions": ""}
FAILED = {"event": "failed", "error": "simulated", "traceback": "", "cause": "timeout"}


def finished(**results: float) -> Event:
    ending = {"event": "finished", "results": results, "has_checkpoint": False, "measured_by": []}
    return ending | _INPUTS


def simulate(keys: dict[str, Any], trial: Trial, workers: int = 4) -> StoredSweep:
    """`keys` are those of a sweep file, without its name and study."""
    keys = {"name": "simulated", "study": "none"} | keys
    file, state = SweepFile.model_validate(keys), State()
    trials = tested = expand(file)
    if file.confirm:
        _run(Scheduler(file, trials, state, lambda _: _INPUTS), trial, workers)
        confirmation = Confirmation(file, trials, state)
        state.apply(list(confirmation.choose()))
        tested = [each for each, winner in confirmation.trials() if winner]
        trials, file = [*trials, *tested], file.confirming
    plan = Plan(file.name, yaml12.dump(keys), ".", "", "", "", False, {}, [], trials)
    plan = with_rule(plan, file, state) if file.stop else plan
    stopping = Stopping(plan, tested, state, reason_to_stop) if file.stop else None
    _run(Scheduler(file, tested, state, lambda _: _INPUTS, stopping=stopping), trial, workers)
    return StoredSweep(plan, state, Path, lambda _: Curves())


def _run(scheduler: Scheduler, trial: Trial, workers: int) -> None:
    due: list[tuple[float, int, Event, Iterator[tuple[float, Event]]]] = []
    tickets, now = count(), 0.0

    def go_on(ticket: int, events: Iterator[tuple[float, Event]]) -> None:
        seconds, event = next(events)
        heapq.heappush(due, (now + seconds, ticket, event, events))

    while not scheduler.is_over:
        while len(due) < workers and scheduler.reserve(str(ticket := next(tickets))):
            if job := scheduler.take(str(ticket)):
                scheduler.receive(str(ticket), [{"event": "started", "resumes": False}])
                go_on(ticket, trial(job))
        now, ticket, event, events = heapq.heappop(due)
        if verdict := scheduler.receive(str(ticket), [event]):
            ending = "pruned" if verdict == "prune" else "interrupted"
            scheduler.receive(str(ticket), [{"event": ending}])
        elif event["event"] == "points":
            go_on(ticket, events)
        scheduler.decisions()
