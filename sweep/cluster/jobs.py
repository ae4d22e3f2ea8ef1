"""A sweep's jobs on a cluster: their logs, stopping them, and reading the head's store."""

import base64
import json
import math
import re
import secrets
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from analysis.io.atomic import write_atomically
from analysis.validation import unknown
from sweep.backend.jobs import Jobs, RayJob
from sweep.cluster import package
from sweep.cluster.head import ANSWER, TABLE
from sweep.screen import say
from sweep.study import InputError

SWEEP_LABEL = "sweep"
_POLL_SECONDS = 0.5
_SLOWEST_POLL_SECONDS = 5


def jobs_of(jobs: Jobs, name: str | None) -> list[RayJob]:
    """Those of one sweep or of all, the oldest first."""
    sweeps = [job for job in jobs.all() if SWEEP_LABEL in job.labels]
    return [job for job in sweeps if name in (None, job.labels[SWEEP_LABEL])]


def latest_jobs(jobs: Jobs) -> dict[str, RayJob]:
    return {job.labels[SWEEP_LABEL]: job for job in jobs_of(jobs, None)}


def follow(
    jobs: Jobs,
    job: str,
    show: Callable[[str], object],
    until: re.Pattern[str] | None = None,
    seconds: float = math.inf,
) -> RayJob:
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


def exit_code(job: RayJob) -> int:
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


def _chosen(jobs: Jobs, name: str | None) -> RayJob:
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


def show_status(name: str | None, address: str, as_json: bool) -> int:
    jobs = Jobs(address)
    answer = _ask(jobs, "status", *["--json"] * as_json, *(["--", name] if name else []))
    _show(answer)
    for sweep, job in latest_jobs(jobs).items():
        if name in (None, sweep) and job.state == "failed":
            say(f"The last job of `{sweep}` did not succeed. `sweep logs` shows how it ended.")
    return int(answer["code"])


def pull(name: str, address: str, out: Path) -> int:
    """Bring the run table and the report, as they are now, into the folder `out`."""
    answer = _ask(Jobs(address), "pull", name)
    for relative, content in answer["files"].items():
        path = out / relative
        if not path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{path} leads out of {out}. Choose another --out.")
        write_atomically(path, base64.b64decode(content))
    _show(answer)
    for title, relative in (("Run table", TABLE), ("Report", "report.html")):
        if relative in answer["files"]:
            say(f"{title}: {out / relative}")
    return int(answer["code"])


def _ask(jobs: Jobs, *question: str) -> dict[str, Any]:
    job = f"ask-{question[0]}-{secrets.token_hex(6)}"
    with package.packed({}, {}) as archive:
        jobs.submit(job, package.head_command(*question), archive, {})
    pieces: list[str] = []
    follow(jobs, job, pieces.append)
    jobs.delete(job)
    noise, _, answer = "".join(pieces).partition(ANSWER)
    if not answer:
        cause = noise.strip().rpartition("\n")[2] or "it said nothing"
        raise ConnectionError(
            f"the head did not answer: {cause}. Is this version of sweeplab installed there, "
            "in the same environment as Ray?"
        )
    return dict(json.loads(answer.partition("\n")[0]))


def _show(answer: dict[str, Any]) -> None:
    sys.stdout.write(answer["stdout"])
    sys.stderr.write(answer["stderr"].replace("Error: ", "Error: on the head, ", 1))
