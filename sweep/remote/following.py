"""A sweep's jobs on a cluster: finding them, reading their logs and stopping them."""

import math
import re
import time
from collections.abc import Callable

from sweep.complaints import unknown
from sweep.screen import say
from sweep.study import InputError
from sweep.tuning.jobs import Job, Jobs

SWEEP_LABEL = "sweep"
_POLL_SECONDS = 0.5
_SLOWEST_POLL_SECONDS = 5


def jobs_of(jobs: Jobs, name: str | None) -> list[Job]:
    """Those of one sweep or of all, the oldest first."""
    sweeps = [job for job in jobs.all() if SWEEP_LABEL in job.labels]
    return [job for job in sweeps if name in (None, job.labels[SWEEP_LABEL])]


def latest_jobs(jobs: Jobs) -> dict[str, Job]:
    return {job.labels[SWEEP_LABEL]: job for job in jobs_of(jobs, None)}


def follow(
    jobs: Jobs,
    job: str,
    show: Callable[[str], object],
    until: re.Pattern[str] | None = None,
    seconds: float = math.inf,
) -> Job:
    """Show the job's lines as they come, until it ends, one matches, or the time is up."""
    began, shown = time.monotonic(), 0
    while True:
        latest = jobs.get(job)  # before the log, so that a job that is over has said everything
        log = jobs.log(job)
        if new := log[shown : None if latest.is_over else log.rfind("\n") + 1]:
            show(new)
        shown, waited = shown + len(new), time.monotonic() - began
        if latest.is_over or waited >= seconds or (until and until.search(new)):
            return latest
        time.sleep(min(_POLL_SECONDS + waited / 60, _SLOWEST_POLL_SECONDS))


def exit_code(job: Job) -> int:
    """That of the job's `sweep run`, with a word on an end that the log does not explain."""
    if job.state == "stopped":
        return 130
    if job.exit_code in (0, 1, 2, 130):
        return job.exit_code
    say(f"Job {job.id} was killed, or could not start. Submitting again goes on from here.")
    return 1


def show_log(name: str | None, address: str, keeps_following: bool) -> int:
    jobs = Jobs(address)
    job = _chosen(jobs, name)
    seconds = math.inf if keeps_following else 0
    latest = follow(jobs, job.id, lambda text: print(text, end="", flush=True), seconds=seconds)
    code = exit_code(latest) if latest.is_over else 0
    return code if keeps_following else 0


def stop(name: str | None, address: str) -> None:
    jobs = Jobs(address)
    job = _chosen(jobs, name)
    name = job.labels[SWEEP_LABEL]
    if job.is_over:
        say(f"`{name}` is not running: its last job has ended.")
        return
    while not jobs.get(job.id).is_over:
        jobs.stop(job.id)  # again and again, since Ray ignores it for a job that has yet to start
        time.sleep(_POLL_SECONDS)
    say(f"Stopped `{name}`. Submitting it again goes on from here.")


def _chosen(jobs: Jobs, name: str | None) -> Job:
    """The sweep's latest job. Without a name: the only sweep that runs, or the only one."""
    latest = latest_jobs(jobs)
    if not latest:
        raise InputError(
            f"no sweep has been submitted to {jobs.address} since its head started. "
            f"`sweep status --address {jobs.address}` shows those in its store."
        )
    if name is None:
        names = [sweep for sweep, job in latest.items() if not job.is_over] or list(latest)
        if len(names) > 1:
            raise InputError(f"name one of the sweeps there: {', '.join(names)}.")
        name = names[0]
    if name not in latest:
        raise InputError(unknown("submitted sweep", name, list(latest)))
    return latest[name]
