"""A sweep through the real scheduler, with a function of the job in place of each trial."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from analysis.io import yaml12
from sweep.capture.collector import Logged
from sweep.config.schema import SweepFile
from sweep.config.trials import expand
from sweep.results.looks import reason_to_stop
from sweep.results.stored import StoredSweep
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.stopping import Stopping, with_rule
from sweep.scheduler.winners import Confirmation
from sweep.store.curves import Curves
from sweep.store.plan import Plan
from sweep.store.state import State
from sweep.worker.job import Assignment
from sweep.worker.reports import Began, Ended, Fault, Report, Success

Trial = Callable[[Assignment], Iterator[tuple[float, Report]]]
"""Gives a trial's reports after `Began`, each with the time that it takes to come."""

FAILED = Ended(Fault("simulated", "", "timeout"))


def finished(**results: float) -> Ended:
    return Ended(Success(results))


def simulate(keys: dict[str, Any], trial: Trial, workers: int = 4) -> StoredSweep:
    """`keys` are those of a sweep file, without its name and study."""
    keys = {"name": "simulated", "study": "none"} | keys
    file, state = SweepFile.model_validate(keys), State()
    trials = tested = expand(file)
    if file.confirm:
        _run(Scheduler(file, trials, state), trial, workers)
        confirmation = Confirmation(file, trials, state)
        state.apply(list(confirmation.choose()))
        tested = [each for each, winner in confirmation.trials() if winner]
        trials, file = [*trials, *tested], file.confirming
    plan = Plan(file.name, yaml12.dump(keys), ".", "", "", "", False, {}, [], trials)
    plan = with_rule(plan, file, state, ()) if file.stop else plan
    stopping = Stopping(plan, tested, state, reason_to_stop) if file.stop else None
    _run(Scheduler(file, tested, state, stopping=stopping), trial, workers)
    return StoredSweep(plan, state, Path, lambda _: Curves())


def _run(scheduler: Scheduler, trial: Trial, workers: int) -> None:
    due: list[tuple[float, int, Report, Iterator[tuple[float, Report]]]] = []
    tickets, now = count(), 0.0

    def go_on(ticket: int, reports: Iterator[tuple[float, Report]]) -> None:
        seconds, report = next(reports)
        heapq.heappush(due, (now + seconds, ticket, report, reports))

    while not scheduler.is_over:
        while len(due) < workers and scheduler.reserve(str(ticket := next(tickets))):
            if job := scheduler.take(str(ticket)):
                scheduler.receive(str(ticket), [Began("")])
                go_on(ticket, trial(job))
        now, ticket, report, reports = heapq.heappop(due)
        if verdict := scheduler.receive(str(ticket), [report]):
            scheduler.receive(
                str(ticket), [Ended("pruned" if verdict == "prune" else "interrupted")]
            )
        elif isinstance(report, Logged):
            go_on(ticket, reports)
        scheduler.decisions()
