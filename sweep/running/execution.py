"""Putting a queue of trials through Ray and into MLflow, for `run` and `backfill` alike."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sweep.complaints import Complaint
from sweep.planning.checked import CheckedSweep
from sweep.running.capacity import Capacity
from sweep.running.dispatch import Dispatcher
from sweep.running.inputs import Inputs
from sweep.running.progress import Progress
from sweep.running.queue import TrialQueue
from sweep.running.resources import Allotment, allot, threads
from sweep.running.site import Logistics
from sweep.searching.referee import Referee
from sweep.store.folder import SweepFolder
from sweep.store.ledger import Recorder
from sweep.store.plan import Plan, save_plan
from sweep.tracking.mirror import Mirror
from sweep.tuning.handle import Ray
from sweep.working.job import Job, Site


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
) -> Mirror:
    """Every refusal comes before `prepare`, which may be long, and before the plan is replaced."""
    with Mirror(plan, folder) as mirror, ExitStack() as stack:
        serve = None
        if work.queue.unsettled:
            ray = stack.enter_context(_ray(sweep, folder, work.recorder, address))
        mirror.check_access()
        if work.queue.unsettled:
            serve = _ready(sweep, folder, work, ray, on_cluster=address is not None)
        save_plan(plan, folder)
        mirror.start()
        if serve:
            serve()
    return mirror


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
        with Progress(work.plan, work.recorder.history, work.queue) as progress:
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
