"""The story of one `sweep run`."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.planning.cautions import cautions
from sweep.planning.checked import CheckedSweep
from sweep.planning.objective import STARTUP, Objective
from sweep.processes import interruptible
from sweep.running.drift import drift, left_out
from sweep.running.execution import Work, execute
from sweep.running.inputs import (
    Inputs,
    accept_suggestion,
    describe_inputs,
    describe_suggested,
    prepare,
)
from sweep.running.lookout import NO_RESULTS, Lookout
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


def run_sweep(sweep: CheckedSweep, address: str | None = None) -> SweepStatus:
    """Run what has not finished, bring MLflow up to date, and analyse."""
    inputs = describe_inputs(sweep)
    plan = _plan(sweep, inputs)
    folder = SweepFolder.named(plan.name)
    with interruptible(), location.pinned(), holding(folder) as ledger:
        describe_suggested(sweep, inputs, ledger.history)
        queue = _queue(sweep, ledger.history)
        _introduce(sweep, inputs, ledger, queue)
        objective = sweep.file.objective
        referee = Referee(sweep, objective, ledger) if objective and queue.unsettled else None
        jobs = partial(_jobs, sweep, plan, inputs, ledger, referee)
        work = Work(plan, queue, ledger, partial(prepare, sweep, inputs, ledger), jobs, referee)
        mirror = execute(sweep, plan, folder, work, address)

        status = status_of(plan, ledger.history)
        _conclude(sweep, status, queue)
        if objective:
            _name_the_best(sweep, objective, ledger.history)
        if sweep.file.command and status.counts["finished"]:
            _check_output(plan, ledger.history)
        if status.counts["finished"]:
            _report(folder)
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


def _introduce(sweep: CheckedSweep, inputs: Inputs, ledger: Ledger, queue: TrialQueue) -> None:
    total, left = len(sweep.trials), len(queue.unsettled)
    screen.say(f"{sweep.file.name}: {screen.count(total, 'trial')}, {left or 'none'} to run.")
    for note in inputs.notes:
        screen.say(f"Note: {note}", "yellow")
    for warning in (*cautions(sweep), *drift(sweep, inputs, ledger)):
        screen.warn(warning)
    if gone := left_out(sweep, ledger):
        screen.say(
            f"This plan leaves out {screen.count(gone, 'finished trial')} of the last one. "
            "Nothing is deleted: running the earlier file or overrides brings it all back."
        )


def _conclude(sweep: CheckedSweep, status: SweepStatus, queue: TrialQueue) -> None:
    if status.failures:
        screen.say(f"\n{status.explain_failures()}\n")
    if queue.unsettled:
        screen.say(
            f"Stopped early: the first {_several(sweep)} trials all failed in the same way. "
            "Run the sweep again to go on, starting with the other trials.",
            "red",
        )
    screen.say(status.headline)


def _name_the_best(sweep: CheckedSweep, objective: Objective, history: History) -> None:
    records = (history[trial.key] for trial in sweep.trials)
    scores = [objective.score(r.results) for r in records if r.status == "finished"]
    best = min((score for score in scores if score is not None), key=objective.loss, default=None)
    if best is not None:
        command = f"sweep best {shlex.quote(sweep.file.name)}"
        screen.say(f"The best trial's {objective.metric} is {best:.6g}. For parameters: {command}")
    elif scores:
        screen.warn(f"no trial has a finite `{objective.metric}`. Check `objective.metric`.")


def _check_output(plan: Plan, history: History) -> None:
    if not any(history[trial.key].results for trial in plan.trials):
        screen.warn(NO_RESULTS)


def _report(folder: SweepFolder) -> None:
    from sweep.reporting import report_sweep  # pandas and statsmodels load slowly

    try:
        report_sweep(StoredSweep.in_folder(folder, with_curves=True), folder.report)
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
    settled, several = sweep.file.settled, _several(sweep)
    keys = [trial.key for trial in sweep.trials if history[trial.key].status not in settled]
    # Earlier failures go last, so that they cannot keep stopping a sweep before the others run.
    keys.sort(key=lambda key: history[key].status == "failed")
    # Known failures beside finished trials say nothing new about the sweep as a whole.
    are_known = any(history[key].status == "failed" for key in keys[:several])
    may_give_up = len(keys) == len(sweep.trials) or not are_known
    return TrialQueue(keys, sweep.file.retries, may_give_up, several)


def _several(sweep: CheckedSweep) -> int:
    """A search may fail in much of its space, and gets as many draws as it needs to learn that."""
    return STARTUP if sweep.file.is_adaptive else FIRST_SEVERAL
