"""The story of one `sweep debug`: a trial as `run` would make it, without Ray, MLflow or store."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from analysis.wording import listed
from sweep import screen
from sweep.backend.local_backend import LocalBackend, this_machine
from sweep.backend.resources import Node
from sweep.code.project import scratch_folder
from sweep.code.usage import Used
from sweep.config.source import Source
from sweep.driver import preflight
from sweep.driver.earlier import search_trials
from sweep.driver.execution import Work, serving
from sweep.driver.inputs import Inputs, accept_suggestion, describe_inputs, prepare
from sweep.driver.plan import CheckedSweep, check
from sweep.driver.staging import Staging
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.winners import Confirmation
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding, read_state
from sweep.store.plan import PlannedTrial, find_trial
from sweep.store.state import Record, State
from sweep.store.storage import local_listing
from sweep.store.trial_files import TrialFiles
from sweep.values import as_text
from sweep.worker.job import Assignment, Job
from sweep.worker.reports import Report

_MOST_FILES = 20


def debug(source: Source, name: str | None) -> Record:
    sweep = check(source)
    alone = {"retries": 0, "timeout": None, "storage": None}
    sweep = replace(sweep, file=sweep.file.model_copy(update=alone))
    folder = SweepFolder.named(sweep.file.name)  # which has some trials' parameters
    state = read_state(folder) if sweep.file.objective else State()
    search = search_trials(sweep, folder, state)
    confirmation = Confirmation(sweep.file, search, state)
    confirming = [trial for trial, winner in confirmation.trials() if winner]
    trial = find_trial([*search, *confirming], name) if name else sweep.trials[0]
    for warning in preflight.file_warnings(sweep):
        screen.warn(warning)
    with scratch_folder() as scratch, holding(SweepFolder(scratch / "debug")) as journal:
        staging = Staging(sweep, journal, scratch, is_versioned=False)
        inputs, is_confirming = describe_inputs(sweep), trial.stage == "confirm"
        scheduler = Scheduler(
            sweep.file.confirming if is_confirming else sweep.file,
            confirming if is_confirming else search,
            _with_suggestion_alone(state, trial),
            accept=partial(accept_suggestion, sweep, inputs),
            curves=journal.curves,
            only=[trial.key],
        )
        try:
            _attempt(staging, scheduler, inputs, trial, scratch)
        finally:
            _explain(sweep, scheduler, scheduler.state[trial.key])
    return scheduler.state[trial.key]


def _with_suggestion_alone(stored: State, trial: PlannedTrial) -> State:
    state, record = State(), stored[trial.key]
    state.records[trial.key] = Record(suggestion=record.suggestion, params=record.params)
    return state


def _attempt(
    staging: Staging, scheduler: Scheduler, inputs: Inputs, trial: PlannedTrial, scratch: Path
) -> None:
    sweep, journal, escaped = staging.sweep, staging.journal, list[str]()

    def prepare_once() -> None:
        if prepare(sweep, inputs, "", journal, staging.versions):
            staging.copy_project()

    def job(assignment: Assignment, staging: Staging) -> Job:
        shown = ", ".join(f"{name}={as_text(value)}" for name, value in assignment.params.items())
        screen.say(f"Trial {trial.label}, with seed {trial.seed}{shown and f' and {shown}'}.")
        return Job(assignment, staging.site, staging.root)

    def review(key: str, reports: Sequence[Report]) -> None:
        for used in (report for report in reports if isinstance(report, Used)):
            paths = {name: staging.project.path_of(name) for name in used.overwritten}
            escaped[:] = [name for name in paths if not staging.project.is_shared(paths[name])]

    resources = sweep.file.resources
    cards = this_machine(resources.gpu).gpu if resources.gpu == "auto" else math.ceil(resources.gpu)
    backend = LocalBackend(scratch, Node(resources.cpu, cards), has_input=True)
    work = Work(scheduler, prepare_once, job, journal.append, review)
    own = TrialFiles.of(journal.folder, None, trial.key).folder
    try:
        with serving(staging, work, backend) as service:
            service.serve(work, None)
    finally:
        _list_files(own.files, escaped)


def _list_files(folder: Path, escaped: list[str]) -> None:
    rows = [[name, decimal(stamp.size)] for name, stamp in sorted(local_listing(folder).items())]
    if rows:
        more = [[f"and {len(rows) - _MOST_FILES:,} more", ""]] * (len(rows) > _MOST_FILES)
        table = screen.aligned(rows[:_MOST_FILES] + more, "  ")
        screen.say(f"\nFiles that it made, which a sweep keeps with the run:\n{table}")
    if escaped:
        screen.warn(
            f"it overwrote {screen.printable(listed(escaped))}, outside its own folder. A sweep "
            "stops if a second trial does, unless `shared` names it."
        )


def _explain(sweep: CheckedSweep, scheduler: Scheduler, record: Record) -> None:
    if record.sources:
        rows = [[name, source] for name, source in record.sources.items()]
        screen.say(f"\nFound:\n{screen.aligned(rows, '  ')}")
    for warning in scheduler.warnings:
        screen.warn(warning)
    if scheduler.problem or scheduler.doubt or record.status == "pending":
        return
    if record.status == "failed":
        screen.say(f"\nThe trial failed: {record.error}\n{record.traceback}", "red")
    elif sweep.file.command and not record.results:
        screen.warn(preflight.NO_RESULTS)
