"""The story of one `sweep run`."""

import shlex
import time
from pathlib import Path

from analysis.spec import Objective
from analysis.validation import Complaint
from analysis.wording import short
from sweep import screen
from sweep.code.project import scratch_folder
from sweep.config.source import Source
from sweep.driver import preflight
from sweep.driver.execution import backend_for, execute
from sweep.driver.inputs import (
    describe_inputs,
    describe_suggested,
)
from sweep.driver.plan import CheckedSweep, check
from sweep.driver.stages import Stages
from sweep.driver.staging import Staging
from sweep.events import Halted
from sweep.results.ranking import best_of_each_group
from sweep.results.stored import StoredSweep
from sweep.scheduler.scheduler import Scheduler
from sweep.store.done import Done
from sweep.store.folder import SweepFolder
from sweep.store.journal import Journal, holding
from sweep.store.status import SweepStatus, status_of
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.process import SyncProcess
from sweep.worker.processes import interruptible


def run_sweep(
    source: Source,
    address: str | None = None,
    *,
    is_local: bool = False,
    keeps_finished: bool = False,
    verbose: bool = False,
) -> SweepStatus:
    """Run what has not finished, bring MLflow up to date, and analyse."""
    began = time.time()
    with interruptible(), location.pinned(), scratch_folder() as scratch:
        sweep = check(source)
        backend = backend_for(sweep, scratch, address, is_local)
        inputs = describe_inputs(sweep)
        folder = SweepFolder.named(sweep.file.name)
        with holding(folder) as journal, SyncProcess(journal, scratch) as sync:
            staging = Staging(sweep, journal, scratch, on_cluster=address is not None)
            describe_suggested(sweep, inputs, journal.state)
            stages = Stages(staging, inputs, began, keeps_finished)
            if isinstance(stages.scheduler.problem, Complaint):  # about trials that are stored
                raise source.refusal(stages.scheduler.problem)
            preflight.introduce(sweep, stages.plan, stages.scheduler, inputs.notes, journal)
            stages.warn_of_changes()
            execute(staging, stages, sync, backend)
            if stages.premises.has_doubt:
                stages.check_again()
            sync.is_hurried = stages.scheduler.is_out_of_time
            if stages.scheduler.is_out_of_time and stages.scheduler.unsettled:
                journal.record(Halted(is_out_of_time=True))

            status = status_of(stages.plan, journal.state)
            _conclude(status, stages.scheduler)
            if status.counts["finished"]:
                _answer(sweep, journal, verbose)
                sync.report = folder.report
    return status


def _conclude(status: SweepStatus, scheduler: Scheduler) -> None:
    if status.failures:
        screen.say(f"\n{status.explain_failures()}\n")
    for warning in scheduler.warnings:
        screen.warn(warning)
    if failed := scheduler.queue.gave_up_after:
        screen.say(
            f"Stopped early: the first {failed} trials all failed in the same "
            "way. Run the sweep again to go on, starting with the other trials.",
            "red",
        )
    screen.say(status.headline)
    if status.stopped and status.stopped.reason == "time_budget":
        screen.say("The same command goes on from here.")


def _answer(sweep: CheckedSweep, journal: Journal, verbose: bool) -> None:
    """A report that is up to date is kept, unless it came with a warning."""
    folder, facts = journal.folder, [sweep.study.version(), verbose, screen.out.width]
    done = Done(journal, "report", [folder.report, folder.analyses], facts)
    if printed := done.recall():
        for each in printed:
            screen.repeat(each)
        return
    with screen.recording() as printed:
        _report(sweep, StoredSweep.in_folder(folder), folder.report, verbose)
    if not any(pieces[0][0].startswith("Warning:") for _, pieces in printed):
        done.remember(printed)


def _report(sweep: CheckedSweep, stored: StoredSweep, out: Path, verbose: bool) -> None:
    from sweep.results.report import report_sweep  # pandas and SciPy load slowly

    if sweep.file.objective and not sweep.file.confirm:
        _name_the_best(stored, sweep.file.objective)
    if sweep.file.command and not any(stored.state[t.key].results for t in stored.plan.trials):
        screen.warn(preflight.NO_RESULTS)
    try:
        report_sweep(stored, out, verbose)
    except InputError as error:
        fix = "The runs are stored: correct the `analysis` block, and run the sweep again."
        raise InputError(f"{error} {fix}") from None


def _name_the_best(stored: StoredSweep, objective: Objective) -> None:
    try:
        best = best_of_each_group(stored, objective)[0]
    except InputError as error:
        screen.warn(f"{error} Check `objective.metric`.")
        return
    whose = "trial's" if len(best.trials) == 1 else "setting's mean"
    command = f"sweep best {shlex.quote(stored.plan.name)}"
    screen.say(f"The best {whose} {best.metric} is {short(best.value)}. For parameters: {command}")
