"""Putting a scheduler's trials through a backend, for `run`, `backfill` and `debug` alike."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import analysis
from analysis.validation import Complaint
from sweep.backend.local_backend import LocalBackend, this_machine
from sweep.backend.protocol import (
    Avoid,
    Backend,
    Census,
    Lose,
    Receive,
    Reply,
    Request,
    Reserve,
    Take,
)
from sweep.backend.ray_backend import RayBackend
from sweep.backend.resources import Allotment, threads
from sweep.driver.devices import usable_share
from sweep.driver.left_out import LeftOut
from sweep.driver.plan import CheckedSweep
from sweep.driver.progress import Progress
from sweep.driver.sharing import Sharing
from sweep.driver.staging import Staging
from sweep.events import Event, Halted
from sweep.scheduler.scheduler import Scheduler
from sweep.screen import warn
from sweep.store.folder import SweepFolder
from sweep.store.journal import Journal
from sweep.store.plan import Plan, save_plan
from sweep.study import InputError
from sweep.tracking import location
from sweep.tracking.process import SyncProcess
from sweep.worker.job import Assignment, Job, Verdict
from sweep.worker.processes import interruptible
from sweep.worker.reports import Flush, Report
from sweep.worker.template import GRACE_SECONDS

_CHORES_SECONDS = 0.25
_SYNC_SECONDS = 2


@dataclass(frozen=True)
class Work:
    """What a command wants done in one stage."""

    scheduler: Scheduler
    prepare: Callable[[], object]
    job: Callable[[Assignment, Staging], Job]
    store: Callable[[list[Event]], None]
    """Journals the scheduler's decisions."""
    review: Callable[[str, Sequence[Report]], None] = lambda key, reports: None
    """Sees a trial's reports before the scheduler does."""
    heed: Callable[[Callable[[], None]], None] = lambda store: None
    """Acts on `sweep stop`, given what stores the decisions."""


def backend_for(
    sweep: CheckedSweep, scratch: Path, address: str | None, is_local: bool = False
) -> Backend:
    if is_local and address is not None:
        raise InputError("--local uses no cluster. Leave out either that or --address.")
    if is_local:
        return LocalBackend(scratch, this_machine(sweep.file.resources.gpu))
    log = SweepFolder.named(sweep.file.name).ray_log
    return RayBackend(log, scratch, threads(sweep.file.resources), address)


def execute(
    staging: Staging, stages: Iterable[tuple[Plan, Work]], sync: SyncProcess, backend: Backend
) -> None:
    """Every refusal comes before `prepare`, which may be long, and before the plan is replaced."""
    service = None

    def meanwhile() -> None:
        sync.start()
        analysis.preload()

    staging.close()
    with ExitStack() as stack:
        for plan, work in stages:
            if not (work.scheduler.is_over or service):
                service = stack.enter_context(serving(staging, work, backend, meanwhile))
            if location.is_server():
                sync.start()
            save_plan(plan, staging.journal.folder)
            sync.follow(staging.mask)
            if service and not work.scheduler.is_over:
                with Progress(work.scheduler) as progress:
                    service.serve(work, progress, sync.pass_on)


@contextmanager
def serving(
    staging: Staging, work: Work, backend: Backend, meanwhile: Callable[[], None] = lambda: None
) -> Iterator["Service"]:
    """`meanwhile` is called while the backend starts."""
    try:
        with ExitStack() as stack:
            stack.callback(staging.close)  # once no worker is left
            stack.enter_context(backend)
            meanwhile()
            staging.open()
            share = usable_share(staging, backend)
            if staging.on_cluster and staging.access:
                backend.check([n for n in backend.nodes() if share.slots([n])], staging.access)
            work.prepare()
            staging.stage(share.most_slots)
            yield Service(backend, staging, share)
    except Complaint as complaint:
        raise staging.sweep.source.refusal(complaint) from None
    finally:
        with suppress(OSError):  # on a full disk; the next run's `Opened` means the same
            staging.journal.record(Halted())


class Service:
    """Answers a backend's requests, each once the scheduler's decisions are in the journal."""

    def __init__(self, backend: Backend, staging: Staging, share: Allotment) -> None:
        self._backend, self._staging, self._share = backend, staging, share
        self._journal: Journal = staging.journal
        access = staging.access if staging.on_cluster else None
        self._left_out = LeftOut(access, self._journal.state)
        self._sharing = Sharing(share)
        self._synced = 0.0
        self._has_started = False

    def serve(
        self, work: Work, progress: Progress | None, chore: Callable[[], None] = lambda: None
    ) -> None:
        """Until the scheduler is done. The first Ctrl-C lets trials save, and a second does not."""
        self._work, self._scheduler, self._progress = work, work.scheduler, progress
        backend, scheduler, deadline = self._backend, work.scheduler, None
        self._sharing.trials = len(scheduler.unsettled)
        if not self._has_started:
            self._has_started = True
            self._answer(Census(backend.nodes()))
            backend.start(self._share)
        try:
            with interruptible(self._interrupt):
                while not scheduler.is_over and (not deadline or time.monotonic() < deadline):
                    backend.serve(self._answer, _CHORES_SECONDS)
                    self._do_chores()
                    chore()
                    if scheduler.is_stopping and not deadline:
                        patience = self._staging.site.heartbeat + 3 * GRACE_SECONDS
                        deadline = time.monotonic() + patience
        except ChildProcessError:  # as when Slurm signals every process at once
            if not scheduler.problem:
                raise
        if problem := scheduler.problem or scheduler.doubt:
            raise problem
        self._sharing.advise()

    def _interrupt(self) -> None:
        if self._scheduler.is_stopping:
            raise KeyboardInterrupt
        self._scheduler.stop(KeyboardInterrupt())

    def _answer(self, request: Request[Reply]) -> Reply:
        reply: object = None
        match request:
            case Receive():
                reply = self._receive(request)
            case Reserve(ticket):
                reply = self._scheduler.reserve(ticket)
            case Take() if not self._scheduler.is_ready():
                reply = "later"
            case Take(ticket):
                if assignment := self._scheduler.take(ticket):
                    job = self._work.job(assignment, self._staging)
                    reply = replace(job, sharing=self._sharing.for_next_job())
            case Lose(ticket, details, output):
                self._scheduler.lost(ticket, details, output)
            case Census():
                reply = self._count_slots(request)
            case Avoid():
                reply = list(self._left_out.nodes)
        self._store_decisions()
        return cast(Reply, reply)

    def _store_decisions(self) -> None:
        if decisions := self._scheduler.decisions():
            self._work.store(decisions)
            if self._progress:
                self._progress.announce(decisions)

    def _receive(self, batch: Receive) -> Verdict:
        key = self._scheduler.queue.running[batch.ticket]
        if Flush() in batch.reports:
            self._journal.sync(key)
        reports = [self._left_out.review(report, batch.node_id) for report in batch.reports]
        reports = self._sharing.review(key, reports)
        self._work.review(key, reports)
        return self._scheduler.receive(batch.ticket, reports)

    def _count_slots(self, census: Census) -> bool:
        """Whether the sweep waits for a node."""
        self._sharing.nodes = [n for n in census.nodes if n.id not in self._left_out.nodes]
        slots = self._share.slots(self._sharing.nodes)
        unfit = [f"left out: {why.rstrip('.')}" for why in self._left_out.nodes.values()]
        why = "; ".join(filter(None, [census.launch_failure, *unfit[-1:]]))
        self._scheduler.see_slots(slots, str(self._share), self._staging.on_cluster, why)
        return bool(self._scheduler.state.waiting)

    def _do_chores(self) -> None:
        self._work.heed(self._store_decisions)
        if self._progress:
            while self._scheduler.warnings:
                warn(self._scheduler.warnings.pop(0))
            self._progress.tick()
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self._synced = time.monotonic()
            self._journal.sync()
