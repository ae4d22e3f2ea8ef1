"""The story of one `sweep backfill`: measuring finished trials again, without training them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.config.source import Source
from sweep.driver.execution import Work, execute
from sweep.driver.inputs import inputs_as_trained
from sweep.driver.plan import CheckedSweep, check
from sweep.driver.site import Logistics
from sweep.results.stored import StoredSweep, find_folder
from sweep.scheduler.scheduler import TrialQueue
from sweep.store.folder import SweepFolder
from sweep.store.journal import Event, Journal, holding
from sweep.store.plan import Plan, PlannedTrial, load_plan
from sweep.store.state import State
from sweep.store.status import Failure, status_of
from sweep.study import InputError
from sweep.worker.job import Job, Measuring, Site, Trained
from sweep.worker.loading import load_measure
from sweep.worker.processes import interruptible


def backfill(
    name: str, function: str | None, recompute: bool, address: str | None
) -> list[Failure]:
    """Apply `function`, or else the study's `measure`. Returns the trials on which it failed."""
    folder = find_folder(name)
    with interruptible(), holding(folder) as journal:
        plan = load_plan(folder)
        sweep = check(
            Source(plan.sweep_file, str(plan.start / plan.filename), plan.start), plan.trials
        )
        measure = load_measure(sweep.study, function, Path.cwd())
        due = replace(plan, trials=_due(plan, journal, measure.version, recompute))
        queue = TrialQueue([trial.key for trial in due.trials], retries=0, may_give_up=False)
        recorder = _Measurements(journal, measure.version, recompute)
        count = screen.count(len(due.trials), "finished trial")
        screen.say(f"{name}: {count} to measure with {measure.home.module.__file__}.")
        prepare = partial(inputs_as_trained, sweep, journal)
        jobs = partial(_jobs, sweep, journal, function)
        sync = execute(sweep, plan, folder, Work(due, queue, recorder, prepare, jobs), address)
        if recompute:
            journal.record({"event": "recomputing", "measure": None})

        status = status_of(due, recorder.state)
        if status.failures:
            screen.say(f"\n{status.explain_failures()}\n")
        screen.say(recorder.summary())
        if recorder.written and _report(folder):
            sync.publish_report(folder.report)
    return status.failures


def _due(plan: Plan, journal: Journal, measure: str, recompute: bool) -> list[PlannedTrial]:
    """What a function returns is known only by calling it, so each version of it is called once."""
    state = journal.state
    if recompute and state.recomputing != measure:  # or else an interrupted one goes on
        journal.record({"event": "recomputing", "measure": measure})
    finished = [trial for trial in plan.trials if state[trial.key].status == "finished"]
    if recompute:
        return [trial for trial in finished if trial.key not in state.recomputed]
    return [trial for trial in finished if measure not in state[trial.key].measured_by]


def _jobs(
    sweep: CheckedSweep, journal: Journal, function: str | None, logistics: Logistics, site: Site
) -> Callable[[str], Job]:
    trials = {trial.key: trial for trial in sweep.trials}
    measuring = Measuring(function, logistics.parcel_of_module(function, Path.cwd()))

    def job(key: str) -> Job:
        record = journal.state[key]
        as_trained = {
            name: value
            for name, value in (record.defaults or {}).items()
            if sweep.defaults.get(name, value) != value
        }
        params = as_trained | trials[key].as_run(record).params
        root = record.storage or str(journal.folder.path)
        trained = Trained({}, record.has_checkpoint)
        return Job(key, trials[key].seed, params, site, root, trained, measuring)

    return job


def _report(folder: SweepFolder) -> bool:
    from sweep.results.report import report_sweep  # pandas and SciPy load slowly

    try:
        report_sweep(StoredSweep.in_folder(folder, with_curves=True), folder.report)
    except InputError as error:
        screen.warn(f"the measures are stored, but the report is not renewed: {error}")
        return False
    return True


class _Measurements:
    """Follows the attempts in a state of its own, and journals only what they add."""

    def __init__(self, journal: Journal, measure: str, recompute: bool) -> None:
        self.state = State()
        self.written: dict[str, None] = {}
        self._ledger = journal
        self._measure = measure
        self._recompute = recompute
        self._differing: dict[str, None] = {}

    def record(self, *events: Event) -> None:
        for event in events:
            if event["event"] == "points":
                self._ledger.record(event)
            elif event["event"] == "finished":
                self._ledger.record(self._measured(event))
        self.state.apply(event | {"time": time.time()} for event in events)

    def _measured(self, event: Event) -> Event:
        stored, results = self._ledger.state[event["trial"]].results, {}
        for name, value in event["results"].items():
            if name in stored and repr(stored[name]) == repr(value):  # by repr, for NaN's sake
                continue
            if name in stored and not self._recompute:
                self._differing[name] = None
            else:
                results[name], self.written[name] = value, None
        kind = "remeasured" if self._recompute else "measured"
        return {"event": kind, "trial": event["trial"], "by": self._measure, "results": results}

    def summary(self) -> str:
        line = f"Stored: {', '.join(self.written)}." if self.written else "No value is new."
        if self._differing:
            names = ", ".join(self._differing)
            line += f" Kept the stored {names}, though the new values differ: see --recompute."
        return line
