"""The story of one `sweep backfill`: measuring finished trials again, without training them."""

import functools
from dataclasses import replace
from pathlib import Path

from sweep import screen
from sweep.code.project import scratch_folder
from sweep.config.source import Source
from sweep.driver.execution import Work, backend_for, execute
from sweep.driver.inputs import prepare_as_trained
from sweep.driver.plan import check
from sweep.driver.staging import Staging
from sweep.events import Event, Finished, Measured, Points, Recomputing, Remeasured
from sweep.results.stored import StoredSweep, find_folder
from sweep.scheduler.scheduler import Scheduler
from sweep.store.folder import SweepFolder
from sweep.store.journal import Journal, holding
from sweep.store.plan import Plan, PlannedTrial, load_plan
from sweep.store.state import State
from sweep.store.status import Failure, status_of
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.process import SyncProcess
from sweep.worker.job import Assignment, Job, Measuring, Trained
from sweep.worker.loading import load_measure
from sweep.worker.processes import interruptible


def backfill(
    name: str, function: str | None, recompute: bool, address: str | None, is_local: bool
) -> list[Failure]:
    """Apply `function`, or else the study's `measure`. Returns the trials on which it failed."""
    folder = find_folder(name)
    with (
        interruptible(),
        location.pinned(),
        scratch_folder() as scratch,
        holding(folder) as journal,
        SyncProcess(journal, scratch) as sync,
    ):
        plan = load_plan(folder)
        source = Source(plan.sweep_file, str(plan.start / plan.filename), plan.start)
        sweep = check(source, plan.in_stage("search"))
        measure = load_measure(sweep.study, function, Path.cwd())
        staging = Staging(sweep, journal, scratch, address is not None, is_versioned=False)
        due = replace(plan, trials=_due(plan, journal, measure.version(), recompute))
        count = screen.count(len(due.trials), "finished trial")
        screen.say(f"{name}: {count} to measure with {measure.home.module.__file__}.")
        found = _Measurements(journal, measure.version(), recompute)
        work = _work(staging, due, function, found)
        execute(staging, [(plan, work)], sync, backend_for(sweep, scratch, address, is_local))
        if recompute:
            journal.record(Recomputing(measure=None))

        status = status_of(due, work.scheduler.state)
        if status.failures:
            screen.say(f"\n{status.explain_failures()}\n")
        screen.say(found.summary())
        if found.written and _report(folder):
            sync.report = folder.report
    return status.failures


def _due(plan: Plan, journal: Journal, measure: str, recompute: bool) -> list[PlannedTrial]:
    """What a function returns is known only by calling it, so each version of it is called once."""
    state = journal.state
    if recompute and state.recomputing != measure:  # or else an interrupted one goes on
        journal.record(Recomputing(measure=measure))
    finished = [trial for trial in plan.trials if state[trial.key].status == "finished"]
    if recompute:
        return [trial for trial in finished if trial.key not in state.recomputed]
    return [trial for trial in finished if measure not in state[trial.key].measured_by]


def _work(staging: Staging, due: Plan, function: str | None, found: "_Measurements") -> Work:
    """Its attempts are no part of the trials' past, so the scheduler gets a state of its own."""
    sweep, journal = staging.sweep, staging.journal
    unjudged = {"retries": 0, "objective": None, "best_step": None, "search": "random"}
    file = sweep.file.model_copy(update=unjudged)
    scheduler = Scheduler(file, due.trials, State(), only_measures=True)
    planned = {trial.key: trial for trial in due.trials}
    upload = functools.cache(lambda staging: staging.upload_of_module(function, Path.cwd()))

    def job(trial: Assignment, staging: Staging) -> Job:
        record = journal.state[trial.key]
        as_trained = {
            name: value
            for name, value in (record.defaults or {}).items()
            if sweep.defaults.get(name, value) != value
        }
        params = as_trained | planned[trial.key].as_run(record).params
        trial = replace(trial, params=params, trained=Trained({}, record.has_checkpoint))
        root = record.storage or str(journal.folder.path)
        return Job(trial, staging.site, root, measuring=Measuring(function, upload(staging)))

    def prepare() -> None:
        if prepare_as_trained(sweep, journal, staging.versions):
            staging.copy_project()

    return Work(scheduler, prepare, job, found.record)


def _report(folder: SweepFolder) -> bool:
    from sweep.results.report import report_sweep  # pandas and SciPy load slowly

    try:
        report_sweep(StoredSweep.in_folder(folder), folder.report)
    except InputError as error:
        screen.warn(f"the measures are stored, but the report is not renewed: {error}")
        return False
    return True


class _Measurements:
    """Journals only what the attempts add to the finished trials."""

    def __init__(self, journal: Journal, measure: str, recompute: bool) -> None:
        self.written: dict[str, None] = {}
        self._journal = journal
        self._measure = measure
        self._recompute = recompute
        self._differing: dict[str, None] = {}

    def record(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Points):
                self._journal.record(event)
            elif isinstance(event, Finished):
                self._journal.record(self._measured(event))

    def _measured(self, event: Finished) -> Measured:
        stored, results = self._journal.state[event.trial].results, {}
        for name, value in event.results.items():
            if name in stored and repr(stored[name]) == repr(value):  # by repr, for NaN's sake
                continue
            if name in stored and not self._recompute:
                self._differing[name] = None
            else:
                results[name], self.written[name] = value, None
        kind = Remeasured if self._recompute else Measured
        return kind(trial=event.trial, by=self._measure, results=results)

    def summary(self) -> str:
        line = f"Stored: {', '.join(self.written)}." if self.written else "No value is new."
        if self._differing:
            names = ", ".join(self._differing)
            line += f" Kept the stored {names}, though the new values differ: see --recompute."
        return line
