"""The story of one `sweep debug`: a trial as `run` would make it, without Ray, MLflow or store."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from analysis.validation import Complaint
from sweep import screen
from sweep.config.source import Source
from sweep.driver import preflight
from sweep.driver.code import Code, frozen
from sweep.driver.inputs import accept_suggestion, describe_inputs, prepare
from sweep.driver.plan import CheckedSweep, check
from sweep.driver.staging import Staging
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.winners import Confirmation
from sweep.store.folder import SweepFolder
from sweep.store.journal import Journal, holding, read_state
from sweep.store.plan import PlannedTrial, find_trial
from sweep.store.state import Record, State
from sweep.store.trial_files import TrialFiles
from sweep.values import as_text
from sweep.worker.attempt import Attempt, Worker
from sweep.worker.job import Job

_NVIDIA = Path("/dev/nvidiactl")


def debug(source: Source, name: str | None) -> Record:
    with frozen(source) as snapshot:
        sweep = check(source)
        alone = {"retries": 0, "timeout": None, "storage": None}
        sweep = replace(sweep, file=sweep.file.model_copy(update=alone))
        is_stored = sweep.file.is_adaptive or sweep.file.confirm  # some trials' parameters are
        state = read_state(SweepFolder.named(sweep.file.name)) if is_stored else State()
        confirming = [
            t for t, winner in Confirmation(sweep.file, sweep.trials, state).trials() if winner
        ]
        trial = find_trial([*sweep.trials, *confirming], name) if name else sweep.trials[0]
        for warning in preflight.file_warnings(sweep):
            screen.warn(warning)
        inputs, scratch = describe_inputs(sweep), SweepFolder(snapshot.folder.with_name("debug"))
        with holding(scratch) as journal:
            code = Code(snapshot, sweep, journal)
            prepare(sweep, inputs, code.version, journal)
            scheduler = Scheduler(
                sweep.file.confirming if trial.stage == "confirm" else sweep.file,
                [trial, *(other for other in sweep.trials if other is not trial)],
                _with_suggestion_alone(state, trial),
                inputs=lambda key: inputs.of(key) | {"code": code.version},
                accept=partial(accept_suggestion, sweep, inputs),
                curves=journal.curves,
            )
            staging = Staging(sweep, code, scratch, on_cluster=False)
            with staging.staged(1):
                _attempt(sweep, scheduler, staging, code, journal, trial)
    record = scheduler.state[trial.key]
    _explain(sweep, scheduler, record)
    return record


def _with_suggestion_alone(stored: State, trial: PlannedTrial) -> State:
    state, record = State(), stored[trial.key]
    state.records[trial.key] = Record(suggestion=record.suggestion, params=record.params)
    return state


def _attempt(
    sweep: CheckedSweep,
    scheduler: Scheduler,
    staging: Staging,
    code: Code,
    journal: Journal,
    trial: PlannedTrial,
) -> None:
    scratch = journal.folder
    scheduler.reserve("")
    assignment = scheduler.take("")
    assert assignment
    shown = ", ".join(f"{name}={as_text(value)}" for name, value in assignment.params.items())
    screen.say(f"Trial {trial.label}, with seed {trial.seed}{f' and {shown}' if shown else ''}.")
    gpu = sweep.file.resources.gpu
    has_gpu = bool(sweep.study.gpu_share and _NVIDIA.exists() if gpu == "auto" else gpu)
    worker = Worker("this machine", has_gpu, scratch.path / "node", has_input=True)
    with closing(worker), _showing(TrialFiles.of(scratch, None, trial.key).folder.output):
        attempt = Attempt(Job(assignment, staging.site, staging.root), worker)
        while not attempt.is_over:
            scheduler.receive("", code.account(attempt.next_batch()))
            journal.append(scheduler.decisions())


@contextmanager
def _showing(output: Path) -> Iterator[None]:
    """Pass the trial's output on as it comes, a debugger's prompt included."""
    output.parent.mkdir(parents=True)
    output.touch()
    is_over, shown = threading.Event(), sys.stderr

    def follow() -> None:
        with output.open(errors="replace", newline="") as text:
            is_last = False
            while not is_last:
                is_last = is_over.wait(0.02)
                print(text.read(), end="", file=shown, flush=True)

    (thread := threading.Thread(target=follow)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _explain(sweep: CheckedSweep, scheduler: Scheduler, record: Record) -> None:
    if record.sources:
        rows = [[name, source] for name, source in record.sources.items()]
        screen.say(f"\nFound:\n{screen.aligned(rows, '  ')}")
    for warning in scheduler.warnings:
        screen.warn(warning)
    if isinstance(scheduler.problem, Complaint):
        raise sweep.source.refusal(scheduler.problem)
    if scheduler.problem:
        raise scheduler.problem
    if record.status == "failed":
        screen.say(f"\nThe trial failed: {record.error}\n{record.traceback}", "red")
    elif sweep.file.command and not record.results:
        screen.warn(preflight.NO_RESULTS)
