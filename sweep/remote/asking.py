"""Reading the head's store, through a short job whose log is the answer."""

import base64
import json
import secrets
import sys
from pathlib import Path
from typing import Any

from analysis.atomic import write_atomically
from sweep.remote import parcel
from sweep.remote.following import follow, latest_jobs
from sweep.remote.head import ANSWER, TABLE
from sweep.screen import say
from sweep.study import InputError
from sweep.tuning.jobs import Jobs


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
    with parcel.packed({}, {}) as package:
        jobs.submit(job, parcel.head_command(*question), package, {})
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
