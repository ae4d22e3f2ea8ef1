"""The story of one `sweep run`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sweep.config.schema import STARTUP
from sweep.driver import preflight
from sweep.driver.execution import Work, execute
from sweep.driver.inputs import (
    Inputs,
    accept_suggestion,
    describe_inputs,
    describe_suggested,
    prepare,
)
from sweep.driver.plan import CheckedSweep
from sweep.driver.preflight import Lookout
from sweep.driver.site import Logistics
from sweep.results.stored import StoredSweep
from sweep.scheduler.results import Referee
from sweep.scheduler.scheduler import FIRST_SEVERAL, TrialQueue
from sweep.store.folder import SweepFolder, home
from sweep.store.journal import Journal, holding
from sweep.store.plan import Plan
from sweep.store.state import State
from sweep.store.status import SweepStatus, status_of
from sweep.study import InputError
from sweep.tracking import location
from sweep.worker.job import Job, Site
from sweep.worker.processes import interruptible


def run_sweep(sweep: CheckedSweep, address: str | None) -> SweepStatus:
    """Run what has not finished, bring MLflow up to date, and analyse."""
    inputs = describe_inputs(sweep)
    plan = _plan(sweep, inputs)
    folder = SweepFolder.named(plan.name)
    with interruptible(), location.pinned(), holding(folder) as journal:
        describe_suggested(sweep, inputs, journal.state)
        queue = _queue(sweep, journal.state)
        preflight.introduce(sweep, inputs, journal, queue)
        objective = sweep.file.objective
        referee = Referee(sweep, objective, journal) if objective and queue.unsettled else None
        jobs = partial(_jobs, sweep, plan, inputs, journal, referee)
        work = Work(plan, queue, journal, partial(prepare, sweep, inputs, journal), jobs, referee)
        sync = execute(sweep, plan, folder, work, address)

        status = status_of(plan, journal.state)
        preflight.conclude(status, queue)
        if status.counts["finished"]:
            stored = StoredSweep.in_folder(folder, with_curves=True)
            preflight.remark_on_results(sweep, stored)
            _report(stored, folder.report)
            sync.publish_report(folder.report)
    return status


def _jobs(
    sweep: CheckedSweep,
    plan: Plan,
    inputs: Inputs,
    journal: Journal,
    referee: Referee | None,
    logistics: Logistics,
    site: Site,
) -> Callable[[str], Job]:
    trials, search = {trial.key: trial for trial in sweep.trials}, None
    if sweep.file.is_adaptive and referee:
        from sweep.scheduler.sampler import Suggester  # Optuna loads slowly

        accept = partial(accept_suggestion, sweep, inputs)
        search = Suggester(sweep, journal, accept, referee.last_point)

    lookout = Lookout(sweep.file, plan, journal.state)

    def job(key: str) -> Job:
        lookout.note_start(key)
        params = search.params(key) if search else trials[key].params
        watched = referee.watched(key) if referee else None
        return Job(key, trials[key].seed, params, site, logistics.root, watched=watched)

    return job


def _report(stored: StoredSweep, out: Path) -> None:
    from sweep.results.report import report_sweep  # pandas and SciPy load slowly

    try:
        report_sweep(stored, out)
    except InputError as error:
        fix = "The runs are stored: correct the `analysis` block, and run the sweep again."
        raise InputError(f"{error} {fix}") from None


def _plan(sweep: CheckedSweep, inputs: Inputs) -> Plan:
    return Plan(
        name=sweep.file.name,
        sweep_file=sweep.source.text,
        folder=str(sweep.source.folder),
        filename=Path(sweep.source.label).name,
        home=str(home()),
        study=sweep.file.study or shlex.join(sweep.file.target),
        study_reports=sweep.study.defines("report"),
        defaults=sweep.defaults,
        notes=inputs.notes,
        trials=sweep.trials,
    )


def _queue(sweep: CheckedSweep, state: State) -> TrialQueue:
    settled = sweep.file.settled
    # A search may fail in much of its space, and gets as many draws as it needs to learn that.
    several = STARTUP if sweep.file.is_adaptive else FIRST_SEVERAL
    keys = [trial.key for trial in sweep.trials if state[trial.key].status not in settled]
    # Earlier failures go last, so that they cannot keep stopping a sweep before the others run.
    keys.sort(key=lambda key: state[key].status == "failed")
    # Known failures beside finished trials say nothing new about the sweep as a whole.
    are_known = any(state[key].status == "failed" for key in keys[:several])
    may_give_up = len(keys) == len(sweep.trials) or not are_known
    return TrialQueue(keys, sweep.file.retries, may_give_up, several)
