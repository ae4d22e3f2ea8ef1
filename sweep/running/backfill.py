"""The story of one `sweep backfill`: measuring finished trials again, without training them."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sweep import screen
from sweep.loading.measure import load_measure
from sweep.planning.checked import CheckedSweep, check
from sweep.planning.source import Source
from sweep.processes import interruptible
from sweep.running.execution import allotment, job_for, ray_for, schedule, work_through
from sweep.running.inputs import inputs_as_trained
from sweep.running.job import Job, Measuring, Trained
from sweep.running.queue import TrialQueue
from sweep.status import Failure, status_of
from sweep.store.folder import SweepFolder
from sweep.store.history import History
from sweep.store.journal import Event
from sweep.store.ledger import Ledger, holding
from sweep.store.plan import Plan, PlannedTrial, load_plan
from sweep.stored import StoredSweep, find_folder
from sweep.study import InputError
from sweep.tracking.mirror import Mirror


def backfill(name: str, function: str | None, recompute: bool) -> list[Failure]:
    """Apply `function`, or else the study's `measure`. Returns the trials on which it failed."""
    folder = find_folder(name)
    with interruptible(), holding(folder) as ledger:
        plan = load_plan(folder)
        sweep = check(Source(plan.sweep_file, plan.name, plan.start), plan.trials)
        measure = load_measure(sweep.study, function, Path.cwd())
        due = replace(plan, trials=_due(plan, ledger, measure.version, recompute))
        queue = TrialQueue([trial.key for trial in due.trials], retries=0, may_give_up=False)
        recorder = _Measurements(ledger, measure.version, recompute)
        work = screen.count(len(due.trials), "finished trial")
        screen.say(f"{name}: {work} to measure with {measure.home.module.__file__}.")
        with Mirror(plan, folder) as mirror, ExitStack() as stack:
            if due.trials:
                ray = stack.enter_context(ray_for(sweep, folder, recorder))
                inputs = inputs_as_trained(sweep, ledger)
                schedule(allotment(sweep, ray), ray, recorder)
            mirror.start()
            if due.trials:
                jobs = {trial.key: _job(trial, sweep, ledger, function) for trial in due.trials}
                work_through(queue, jobs, due, inputs, ray, recorder)
        if recompute:
            ledger.record({"event": "recomputing", "measure": None})

        status = status_of(due, recorder.history)
        if status.failures:
            screen.say(f"\n{status.explain_failures()}\n")
        screen.say(recorder.summary())
        if sweep.file.analysis and recorder.written and _report(folder):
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


def _job(trial: PlannedTrial, sweep: CheckedSweep, ledger: Ledger, function: str | None) -> Job:
    record = ledger.history[trial.key]
    as_trained = {
        name: value
        for name, value in (record.defaults or {}).items()
        if sweep.defaults.get(name, value) != value
    }
    return replace(
        job_for(trial, sweep, ledger.folder),
        params=as_trained | trial.params,
        trained=Trained({}, record.has_checkpoint),
        measuring=Measuring(function, Path.cwd()),
    )


def _report(folder: SweepFolder) -> bool:
    from sweep.reporting import report_sweep  # pandas and statsmodels load slowly

    try:
        report_sweep(StoredSweep.in_folder(folder), folder.report)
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
