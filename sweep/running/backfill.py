"""The story of one `sweep backfill`: measuring finished trials again, without training them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.loading.measure import load_measure
from sweep.planning.checked import CheckedSweep, check
from sweep.planning.source import Source
from sweep.processes import interruptible
from sweep.running.execution import Work, execute
from sweep.running.inputs import inputs_as_trained
from sweep.running.queue import TrialQueue
from sweep.running.site import Logistics
from sweep.store.folder import SweepFolder
from sweep.store.history import History
from sweep.store.journal import Event
from sweep.store.ledger import Ledger, holding
from sweep.store.plan import Plan, PlannedTrial, load_plan
from sweep.store.status import Failure, status_of
from sweep.stored import StoredSweep, find_folder
from sweep.study import InputError
from sweep.working.job import Job, Measuring, Site, Trained


def backfill(
    name: str, function: str | None, recompute: bool, address: str | None
) -> list[Failure]:
    """Apply `function`, or else the study's `measure`. Returns the trials on which it failed."""
    folder = find_folder(name)
    with interruptible(), holding(folder) as ledger:
        plan = load_plan(folder)
        sweep = check(
            Source(plan.sweep_file, str(plan.start / plan.filename), plan.start), plan.trials
        )
        measure = load_measure(sweep.study, function, Path.cwd())
        due = replace(plan, trials=_due(plan, ledger, measure.version, recompute))
        queue = TrialQueue([trial.key for trial in due.trials], retries=0, may_give_up=False)
        recorder = _Measurements(ledger, measure.version, recompute)
        count = screen.count(len(due.trials), "finished trial")
        screen.say(f"{name}: {count} to measure with {measure.home.module.__file__}.")
        prepare = partial(inputs_as_trained, sweep, ledger)
        jobs = partial(_jobs, sweep, ledger, function)
        mirror = execute(sweep, plan, folder, Work(due, queue, recorder, prepare, jobs), address)
        if recompute:
            ledger.record({"event": "recomputing", "measure": None})

        status = status_of(due, recorder.history)
        if status.failures:
            screen.say(f"\n{status.explain_failures()}\n")
        screen.say(recorder.summary())
        if recorder.written and _report(folder):
            mirror.publish_report(folder.report)
    return status.failures


def _due(plan: Plan, ledger: Ledger, measure: str, recompute: bool) -> list[PlannedTrial]:
    """What a function returns is known only by calling it, so each version of it is called once."""
    history = ledger.history
    if recompute and history.recomputing != measure:  # or else an interrupted one goes on
        ledger.record({"event": "recomputing", "measure": measure})
    finished = [trial for trial in plan.trials if history[trial.key].status == "finished"]
    if recompute:
        return [trial for trial in finished if trial.key not in history.recomputed]
    return [trial for trial in finished if measure not in history[trial.key].measured_by]


def _jobs(
    sweep: CheckedSweep, ledger: Ledger, function: str | None, logistics: Logistics, site: Site
) -> Callable[[str], Job]:
    trials = {trial.key: trial for trial in sweep.trials}
    measuring = Measuring(function, logistics.parcel_of_module(function, Path.cwd()))

    def job(key: str) -> Job:
        record = ledger.history[key]
        as_trained = {
            name: value
            for name, value in (record.defaults or {}).items()
            if sweep.defaults.get(name, value) != value
        }
        params = as_trained | trials[key].as_run(record).params
        root = record.storage or str(ledger.folder.path)
        trained = Trained({}, record.has_checkpoint)
        return Job(key, trials[key].seed, params, site, root, trained, measuring)

    return job


def _report(folder: SweepFolder) -> bool:
    from sweep.reporting.writing import report_sweep  # pandas and SciPy load slowly

    try:
        report_sweep(StoredSweep.in_folder(folder, with_curves=True), folder.report)
    except InputError as error:
        screen.warn(f"the measures are stored, but the report is not renewed: {error}")
        return False
    return True


class _Measurements:
    """Follows the attempts in a history of its own, and journals only what they add."""

    def __init__(self, ledger: Ledger, measure: str, recompute: bool) -> None:
        self.history = History()
        self.written: dict[str, None] = {}
        self._ledger = ledger
        self._measure = measure
        self._recompute = recompute
        self._differing: dict[str, None] = {}

    def record(self, *events: Event) -> None:
        for event in events:
            if event["event"] == "points":
                self._ledger.record(event)
            elif event["event"] == "finished":
                self._ledger.record(self._measured(event))
        self.history.apply(event | {"time": time.time()} for event in events)

    def _measured(self, event: Event) -> Event:
        stored, results = self._ledger.history[event["trial"]].results, {}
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
