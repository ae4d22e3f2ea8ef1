"""Putting a queue of jobs through Ray, for `run` and `backfill` alike."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sweep import screen
from sweep.complaints import Complaint
from sweep.planning.checked import CheckedSweep
from sweep.running.dispatch import Dispatcher, Recorder
from sweep.running.inputs import Inputs
from sweep.running.job import Job
from sweep.running.progress import Progress
from sweep.running.queue import TrialQueue
from sweep.running.resources import Allotment, allot
from sweep.store.folder import SweepFolder
from sweep.store.plan import Plan, PlannedTrial
from sweep.tuning.local_ray import LocalRay


def job_for(trial: PlannedTrial, sweep: CheckedSweep, folder: SweepFolder) -> Job:
    return Job(
        key=trial.key,
        seed=trial.seed,
        params=trial.params,
        study=sweep.file.target,
        folder=sweep.source.folder,
        store=folder,
        timeout=sweep.file.timeout,
        threads=_threads(sweep),
    )


@contextmanager
def ray_for(sweep: CheckedSweep, folder: SweepFolder, recorder: Recorder) -> Iterator[LocalRay]:
    try:
        with LocalRay(folder.ray_log, _threads(sweep)) as ray:
            yield ray
    finally:
        recorder.record({"event": "halted"})


def allotment(sweep: CheckedSweep, ray: LocalRay) -> Allotment:
    try:
        return allot(sweep.file.resources, sweep.study.gpu_share, ray.nodes())
    except Complaint as complaint:
        raise sweep.source.refusal(complaint) from None


def schedule(share: Allotment, ray: LocalRay, recorder: Recorder) -> None:
    ray.start_tune(share)
    recorder.record({"event": "scheduled", "slots": share.slots})
    gpu = f" and {share.gpu:g} GPU" if share.gpu else ""
    screen.say(f"Running {share.slots} at a time, each on {share.cpu:g} CPU{gpu}.")


def work_through(
    queue: TrialQueue,
    jobs: Mapping[str, Job],
    plan: Plan,
    inputs: Inputs,
    ray: LocalRay,
    recorder: Recorder,
) -> None:
    with Progress(plan, recorder.history, queue) as progress:
        dispatcher = Dispatcher(recorder, queue, jobs, inputs.of, progress.announce)
        while queue.unsettled and not queue.hopeless:
            ray.serve(dispatcher.answer, patience=0.25)
            progress.tick()


def _threads(sweep: CheckedSweep) -> int:
    return max(1, math.floor(sweep.file.resources.cpu))
