"""Putting a scheduler's trials through Ray and into MLflow, for `run` and `backfill` alike."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from analysis.validation import Complaint
from sweep.backend.process import Ray
from sweep.backend.resources import Allotment, Node, threads
from sweep.driver.code import Code
from sweep.driver.devices import usable_share
from sweep.driver.left_out import LeftOut
from sweep.driver.plan import CheckedSweep
from sweep.driver.progress import Progress
from sweep.driver.staging import Staging
from sweep.scheduler.scheduler import Scheduler
from sweep.screen import warn
from sweep.store.journal import Journal
from sweep.store.plan import Plan, save_plan
from sweep.store.state import Event
from sweep.tracking.sync import Sync
from sweep.worker.job import Assignment, Job, Verdict
from sweep.worker.processes import interruptible
from sweep.worker.template import GRACE_SECONDS

_CHORES_SECONDS = 0.25
_LOOK_SECONDS = 2


@dataclass(frozen=True)
class Work:
    """What a command wants done in one stage."""

    plan: Plan
    scheduler: Scheduler
    code: Code
    prepare: Callable[[], object]
    job: Callable[[Assignment, Staging], Job]
    store: Callable[[list[Event]], None]
    """Journals the scheduler's decisions."""


def execute(
    sweep: CheckedSweep, journal: Journal, stages: Iterable[Work], sync: Sync, address: str | None
) -> None:
    """Every refusal comes before `prepare`, which may be long, and before the plan is replaced."""
    service = None
    try:
        with ExitStack() as stack:
            for work in stages:
                if not (work.scheduler.is_over or service):
                    service = _start(sweep, journal, work, sync, address, stack)
                sync.check_access()
                save_plan(work.plan, journal.folder)
                sync.follow(work.plan)
                if service and not work.scheduler.is_over:
                    with Progress(work.scheduler) as progress:
                        service.serve(work, progress)
    except Complaint as complaint:
        raise sweep.source.refusal(complaint) from None


def _start(
    sweep: CheckedSweep,
    journal: Journal,
    work: Work,
    sync: Sync,
    address: str | None,
    stack: ExitStack,
) -> "Service":
    ray = stack.enter_context(_ray(sweep, journal, work.code, address))
    sync.check_access()
    staging = Staging(sweep, work.code, journal.folder, address is not None)
    share = usable_share(sweep, staging, ray)
    if staging.on_cluster and staging.access:
        ray.check([node for node in ray.nodes() if share.slots([node])], staging.access)
    work.prepare()
    stack.enter_context(staging.staged(share.most_slots))
    return Service(ray, journal, staging, share)


@contextmanager
def _ray(sweep: CheckedSweep, journal: Journal, code: Code, address: str | None) -> Iterator[Ray]:
    try:
        log, limit = journal.folder.ray_log, threads(sweep.file.resources)
        with Ray(log, code.scratch, limit, address) as ray:
            yield ray
    finally:
        with suppress(OSError):  # on a full disk; the next run's `opened` means the same
            journal.record({"event": "halted"})


class Service:
    """Answers Tune's requests from the scheduler, each once its decisions are in the journal."""

    def __init__(self, ray: Ray, journal: Journal, staging: Staging, share: Allotment) -> None:
        self._ray, self._journal, self._staging, self._share = ray, journal, staging, share
        self._keys: dict[str, str] = {}
        self._left_out = LeftOut(staging.access if staging.on_cluster else None, journal.state)
        self._looked = 0.0
        self._has_started = False

    def serve(self, work: Work, progress: Progress) -> None:
        """Until the scheduler is done. The first Ctrl-C lets trials save, and a second does not."""
        self._work, self._scheduler, self._progress = work, work.scheduler, progress
        ray, scheduler, deadline = self._ray, work.scheduler, None
        if not self._has_started:
            self._has_started = True
            self._answer("nodes", ray.nodes())
            ray.start_tune(self._share)
        try:
            with interruptible(self._interrupt):
                while not scheduler.is_over and (not deadline or time.monotonic() < deadline):
                    ray.serve(self._answer, _CHORES_SECONDS)
                    self._do_chores()
                    if scheduler.is_stopping and not deadline:
                        patience = self._staging.site.heartbeat + 3 * GRACE_SECONDS
                        deadline = time.monotonic() + patience
        except ChildProcessError:  # as when Slurm signals every process at once
            if not scheduler.problem:
                raise
        self._work.code.look_for_edits()
        if scheduler.problem:
            raise scheduler.problem

    def _interrupt(self) -> None:
        if self._scheduler.is_stopping:
            raise KeyboardInterrupt
        self._scheduler.stop(KeyboardInterrupt())

    def _answer(self, request: str, *arguments: Any) -> Any:
        answer = getattr(self, f"_on_{request}")(*arguments)
        if decisions := self._scheduler.decisions():
            self._work.store(decisions)
            for event in decisions:
                self._progress.announce(event)
        return answer

    def _on_reserve(self, ticket: str) -> bool:
        return self._scheduler.reserve(ticket)

    def _on_left_out(self) -> list[str]:
        return list(self._left_out.nodes)

    def _on_take(self, ticket: str) -> Job | None:
        if not (assignment := self._scheduler.take(ticket)):
            return None
        self._keys[ticket] = assignment.key
        return self._work.job(assignment, self._staging)

    def _on_events(self, ticket: str, events: list[Event], node_id: str = "") -> Verdict:
        if events and events[0]["event"] == "flush":  # a checkpoint is about to rest on its points
            self._journal.sync(self._keys[ticket])
            events = []
        events = [self._left_out.review(event, node_id) for event in events]
        return self._scheduler.receive(ticket, self._work.code.account(events))

    def _on_lost(self, ticket: str, details: str, output: str | None) -> None:
        self._scheduler.lost(ticket, details, output)

    def _on_nodes(self, nodes: list[Node], launch_failure: str = "") -> bool:
        """Whether the sweep waits for a node."""
        slots = self._share.slots([node for node in nodes if node.id not in self._left_out.nodes])
        unfit = [f"left out: {why.rstrip('.')}" for why in self._left_out.nodes.values()]
        why = "; ".join(filter(None, [launch_failure, *unfit[-1:]]))
        self._scheduler.see_slots(slots, str(self._share), self._staging.on_cluster, why)
        return bool(self._scheduler.state.waiting)

    def _do_chores(self) -> None:
        while self._scheduler.warnings:
            warn(self._scheduler.warnings.pop(0))
        self._progress.tick()
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            self._looked = time.monotonic()
            self._journal.sync()
            self._work.code.look_for_edits()
