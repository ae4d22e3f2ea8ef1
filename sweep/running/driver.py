"""The story of one `sweep run`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sweep.planning.adapting import STARTUP
from sweep.planning.checked import CheckedSweep
from sweep.processes import interruptible
from sweep.running import remarks
from sweep.running.execution import Work, execute
from sweep.running.inputs import (
    Inputs,
    accept_suggestion,
    describe_inputs,
    describe_suggested,
    prepare,
)
from sweep.running.lookout import Lookout
from sweep.running.queue import FIRST_SEVERAL, TrialQueue
from sweep.running.site import Logistics
from sweep.searching.referee import Referee
from sweep.store.folder import SweepFolder, home
from sweep.store.history import History
from sweep.store.ledger import Ledger, holding
from sweep.store.plan import Plan
from sweep.store.status import SweepStatus, status_of
from sweep.stored import StoredSweep
from sweep.study import InputError
from sweep.tracking import location
from sweep.working.job import Job, Site


def run_sweep(sweep: CheckedSweep, address: str | None) -> SweepStatus:
    """Run what has not finished, bring MLflow up to date, and analyse."""
    inputs = describe_inputs(sweep)
    plan = _plan(sweep, inputs)
    folder = SweepFolder.named(plan.name)
    with interruptible(), location.pinned(), holding(folder) as ledger:
        describe_suggested(sweep, inputs, ledger.history)
        queue = _queue(sweep, ledger.history)
        remarks.introduce(sweep, inputs, ledger, queue)
        objective = sweep.file.objective
        referee = Referee(sweep, objective, ledger) if objective and queue.unsettled else None
        jobs = partial(_jobs, sweep, plan, inputs, ledger, referee)
        work = Work(plan, queue, ledger, partial(prepare, sweep, inputs, ledger), jobs, referee)
        mirror = execute(sweep, plan, folder, work, address)

        status = status_of(plan, ledger.history)
        remarks.conclude(status, queue)
        if status.counts["finished"]:
            stored = StoredSweep.in_folder(folder, with_curves=True)
            remarks.remark_on_results(sweep, stored)
            _report(stored, folder.report)
            mirror.publish_report(folder.report)
    return status


def _jobs(
    sweep: CheckedSweep,
    plan: Plan,
    inputs: Inputs,
    ledger: Ledger,
    referee: Referee | None,
    logistics: Logistics,
    site: Site,
) -> Callable[[str], Job]:
    trials, search = {trial.key: trial for trial in sweep.trials}, None
    if sweep.file.is_adaptive and referee:
        from sweep.searching.suggester import Suggester  # Optuna loads slowly

        accept = partial(accept_suggestion, sweep, inputs)
        search = Suggester(sweep, ledger, accept, referee.last_point)

    lookout = Lookout(sweep.file, plan, ledger.history)

    def job(key: str) -> Job:
        lookout.note_start(key)
        params = search.params(key) if search else trials[key].params
        watched = referee.watched(key) if referee else None
        return Job(key, trials[key].seed, params, site, logistics.root, watched=watched)

    return job


def _report(stored: StoredSweep, out: Path) -> None:
    from sweep.reporting.writing import report_sweep  # pandas and SciPy load slowly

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


def _queue(sweep: CheckedSweep, history: History) -> TrialQueue:
    settled = sweep.file.settled
    # A search may fail in much of its space, and gets as many draws as it needs to learn that.
    several = STARTUP if sweep.file.is_adaptive else FIRST_SEVERAL
    keys = [trial.key for trial in sweep.trials if history[trial.key].status not in settled]
    # Earlier failures go last, so that they cannot keep stopping a sweep before the others run.
    keys.sort(key=lambda key: history[key].status == "failed")
    # Known failures beside finished trials say nothing new about the sweep as a whole.
    are_known = any(history[key].status == "failed" for key in keys[:several])
    may_give_up = len(keys) == len(sweep.trials) or not are_known
    return TrialQueue(keys, sweep.file.retries, may_give_up, several)
