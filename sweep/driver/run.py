"""The story of one `sweep run`."""

import shlex
from functools import partial
from pathlib import Path

from analysis.spec import Objective
from analysis.validation import Complaint
from sweep import screen
from sweep.config.source import Source
from sweep.driver import preflight
from sweep.driver.code import Code, frozen, git_facts
from sweep.driver.execution import Work, execute
from sweep.driver.inputs import (
    Inputs,
    accept_suggestion,
    describe_inputs,
    describe_suggested,
    prepare,
)
from sweep.driver.plan import CheckedSweep, check
from sweep.driver.staging import Staging, storage_of
from sweep.results.ranking import best_of_each_group
from sweep.results.stored import StoredSweep
from sweep.scheduler.scheduler import Scheduler
from sweep.store.folder import SweepFolder, home
from sweep.store.journal import Journal, JournalReader, holding
from sweep.store.plan import Plan
from sweep.store.state import Event
from sweep.store.status import SweepStatus, status_of
from sweep.study import InputError
from sweep.tracking import location
from sweep.worker.job import Assignment, Job
from sweep.worker.processes import interruptible


def run_sweep(source: Source, address: str | None) -> SweepStatus:
    """Run what has not finished, bring MLflow up to date, and analyse."""
    with interruptible(), location.pinned(), frozen(source) as snapshot:
        git = git_facts(source.folder)
        sweep = check(source)
        inputs = describe_inputs(sweep)
        plan = _plan(sweep, inputs)
        folder = SweepFolder.named(plan.name)
        with holding(folder) as journal:
            describe_suggested(sweep, inputs, journal.state)
            code = Code(snapshot, sweep.study, journal)
            work = _work(sweep, plan, inputs, code, git, journal)
            if isinstance(work.scheduler.problem, Complaint):  # about trials that are stored
                raise source.refusal(work.scheduler.problem)
            preflight.introduce(sweep, inputs, code.version, journal, len(work.scheduler.unsettled))
            sync = execute(sweep, plan, journal, work, address)

            status = status_of(plan, journal.state)
            _conclude(status, work.scheduler)
            if status.counts["finished"]:
                _report(sweep, StoredSweep.in_folder(folder, with_curves=True), folder.report)
                sync.publish_report(folder.report)
    return status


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


def _work(
    sweep: CheckedSweep,
    plan: Plan,
    inputs: Inputs,
    code: Code,
    git: dict[str, str],
    journal: Journal,
) -> Work:
    shared = {"code": code.version, "git": git, "storage": storage_of(sweep, journal.folder)}
    scheduler = Scheduler(
        sweep.file,
        sweep.trials,
        journal.state,
        inputs=lambda key: inputs.of(key) | shared,
        accept=partial(accept_suggestion, sweep, inputs),
        past=JournalReader(journal.folder.journal).new_events(),
    )
    has_looked = False

    def get_ready() -> None:
        prepare(sweep, inputs, code.version, journal)
        code.keep()

    def job(trial: Assignment, staging: Staging) -> Job:
        named = code.named(sweep.file.command or (), trial.params)
        return Job(trial, staging.site, staging.root, named)

    def store(events: list[Event]) -> None:
        nonlocal has_looked
        journal.append(events)
        if events[-1]["event"] == "finished" and scheduler.unsettled and not has_looked:
            has_looked = True
            results = journal.state[events[-1]["trial"]].all_results
            preflight.check_first_results(sweep.file, plan, journal.state, results)

    return Work(scheduler, code, get_ready, job, store)


def _conclude(status: SweepStatus, scheduler: Scheduler) -> None:
    if status.failures:
        screen.say(f"\n{status.explain_failures()}\n")
    if scheduler.unsettled:
        screen.say(
            f"Stopped early: the first {scheduler.gave_up_after} trials all failed in the same "
            "way. Run the sweep again to go on, starting with the other trials.",
            "red",
        )
    screen.say(status.headline)


def _report(sweep: CheckedSweep, stored: StoredSweep, out: Path) -> None:
    from sweep.results.report import report_sweep  # pandas and SciPy load slowly

    if sweep.file.objective:
        _name_the_best(stored, sweep.file.objective)
    if sweep.file.command and not any(stored.state[trial.key].results for trial in sweep.trials):
        screen.warn(preflight.NO_RESULTS)
    try:
        report_sweep(stored, out)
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
    screen.say(f"The best {whose} {best.metric} is {best.value:.6g}. For parameters: {command}")
