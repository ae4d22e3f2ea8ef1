"""Putting a queue of trials through Ray and into MLflow, for `run` and `backfill` alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sweep.backend.process import Ray
from sweep.backend.resources import Allotment, Node, allot, threads
from sweep.complaints import Complaint
from sweep.driver.inputs import Inputs
from sweep.driver.plan import CheckedSweep
from sweep.driver.progress import Progress
from sweep.driver.site import Logistics
from sweep.scheduler.results import Referee
from sweep.scheduler.scheduler import Dispatcher, TrialQueue
from sweep.screen import say
from sweep.store.folder import SweepFolder
from sweep.store.journal import Recorder
from sweep.store.plan import Plan, save_plan
from sweep.tracking.sync import Sync
from sweep.worker.job import Job, Site


@dataclass(frozen=True)
class Work:
    """What a command wants done."""

    plan: Plan
    """The trials that progress is counted against."""
    queue: TrialQueue
    recorder: Recorder
    prepare: Callable[[], Inputs]
    jobs: Callable[[Logistics, Site], Callable[[str], Job]]
    """Gives the function that makes a trial's job, which is called when a worker is free."""
    referee: Referee | None = None


def execute(
    sweep: CheckedSweep, plan: Plan, folder: SweepFolder, work: Work, address: str | None
) -> Sync:
    """Every refusal comes before `prepare`, which may be long, and before the plan is replaced."""
    with Sync(plan, folder) as sync, ExitStack() as stack:
        serve = None
        if work.queue.unsettled:
            ray = stack.enter_context(_ray(sweep, folder, work.recorder, address))
        sync.check_access()
        if work.queue.unsettled:
            serve = _ready(sweep, folder, work, ray, on_cluster=address is not None)
        save_plan(plan, folder)
        sync.start()
        if serve:
            serve()
    return sync


@contextmanager
def _ray(
    sweep: CheckedSweep, folder: SweepFolder, recorder: Recorder, address: str | None
) -> Iterator[Ray]:
    try:
        with Ray(folder.ray_log, threads(sweep.file.resources), address) as ray:
            yield ray
    finally:
        with suppress(OSError):  # on a full disk; the next run's `opened` means the same
            recorder.record({"event": "halted"})


def _ready(
    sweep: CheckedSweep, folder: SweepFolder, work: Work, ray: Ray, on_cluster: bool
) -> Callable[[], None]:
    logistics = Logistics(sweep, folder, on_cluster)
    share = _allotment(sweep, ray)
    if on_cluster and logistics.access:
        ray.check([node for node in ray.nodes() if share.slots([node])], logistics.access)
    inputs = work.prepare()
    job_for = work.jobs(logistics, logistics.site())

    def provenance(key: str) -> dict[str, Any]:
        return inputs.of(key) | {"storage": logistics.storage}

    def serve() -> None:
        capacity = Capacity(share, work.recorder, on_cluster)
        capacity.observe(ray.nodes())
        ray.start_tune(share)
        with Progress(work.plan, work.recorder.state, work.queue) as progress:
            desk = Dispatcher(
                work.recorder, work.queue, job_for, provenance, progress.announce, work.referee
            )
            answers: dict[str, Callable[..., Any]] = {
                "reserve": desk.reserve,
                "take": desk.take,
                "events": desk.events,
                "lost": desk.lost,
                "nodes": capacity.observe,
            }
            while work.queue.unsettled and not work.queue.hopeless:
                ray.serve(answers, patience=0.25)
                progress.tick()

    return serve


def _allotment(sweep: CheckedSweep, ray: Ray) -> Allotment:
    try:
        return allot(sweep.file.resources, sweep.study.gpu_share, ray.nodes() + ray.launchable())
    except Complaint as complaint:
        raise sweep.source.refusal(complaint) from None


_IDLE_SECONDS = 45


class Capacity:
    def __init__(self, share: Allotment, recorder: Recorder, on_cluster: bool) -> None:
        self._share = share
        self._recorder = recorder
        self._on_cluster = on_cluster
        self._slots: int | None = None
        self._changed = 0.0

    def observe(self, nodes: Sequence[Node]) -> None:
        state, slots = self._recorder.state, self._share.slots(nodes)
        if slots != self._slots:
            self._slots, self._changed = slots, time.time()
            self._recorder.record({"event": "scheduled", "slots": slots})
            if slots:
                say(f"Running {slots} at a time, each on {self._share}.")
        idle = 0 if state.running else time.time() - max(self._changed, state.last_active)
        is_held_by_others = self._on_cluster and idle > _IDLE_SECONDS
        if not state.waiting and (not slots or is_held_by_others):
            wanted = f"a node with {self._share}{' to spare' if slots else ''}"
            self._recorder.record({"event": "waiting", "for": wanted})
            say(f"Waiting for {wanted}.", "yellow")
