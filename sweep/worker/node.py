"""What a node does apart from attempts: proving that it can work, and examining a crash."""

import functools
import os
import time
import uuid
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from sweep.store import storage
from sweep.store.trial_files import TrialFiles
from sweep.values import digest
from sweep.worker.job import Access, Job

SHUTDOWN_SECONDS = 3
"""A node that is shutting down ends its trials and workers first, and then itself."""
_LAST_BYTES = 4000


def obstacle(access: Access, waits_out_outage: bool = True) -> str | None:
    """Why this node cannot run trials, as the rest of a sentence that starts with its name."""
    if (version := _version()) != access.version:
        return f"has sweeplab {version}, and the driver {access.version}. Install one on all nodes."
    _use_credentials(access)
    place, prove = access.proof.rsplit("/", 2)[0], functools.partial(_prove, access.proof)
    try:
        if storage.patiently(prove) if waits_out_outage else prove():
            return None
    except OSError as error:
        return f"cannot use the storage: {error}. Check its access to {place}."
    return (
        f"does not see what the driver writes in {place}. "
        "Set `storage:` to a folder that all nodes share, or to s3://BUCKET/PREFIX."
    )


def files_of(job: Job, scratch: Path) -> TrialFiles:
    """Two sweeps may run a trial with the same key on one node."""
    return TrialFiles(job.root, job.trial.key, scratch / "trials" / digest(job.root)[:16])


def smaller_mark(job: Job, scratch: Path) -> Path:
    return scratch / f"smaller-{digest([job.root, job.trial.key])[:16]}"


def salvage(job: Job, scratch: Path, lacked_memory: bool) -> str | None:
    """Keep the files of a trial whose worker has died here, and return its last output.

    None means that the trial is not to blame, since another one took the memory.
    """
    time.sleep(1)  # for the template to see it
    files = files_of(job, scratch)
    output = last_output(files.folder.output)
    if files.is_remote and job.site.access:
        _use_credentials(job.site.access)
        with suppress(OSError):
            files.keep()
        files.discard()
    return None if lacked_memory and smaller_mark(job, scratch).exists() else output


def last_output(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LAST_BYTES))
        return file.read().decode(errors="replace")
    return ""


@functools.cache
def _version() -> str:
    return metadata.version("sweeplab")


@functools.cache
def _prove(proof: str) -> bool:
    if is_seen := storage.exists(proof):
        storage.touch(reply := f"{proof}-{uuid.uuid4().hex}")
        storage.delete(reply)
    return is_seen


def _use_credentials(access: Access) -> None:
    """A node's own settings stand, since it may have its own keys or route to the bucket."""
    keys = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
    own = os.environ.keys() | (keys if "AWS_ACCESS_KEY_ID" in os.environ else set())
    os.environ.update({k: v for k, v in access.credentials.items() if k not in own})
