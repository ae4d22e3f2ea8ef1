"""What a node does apart from attempts: proving that it can work, and examining a crash."""

import functools
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from sweep.code.work_folder import close_abandoned
from sweep.store import storage
from sweep.store.trial_files import TrialFiles
from sweep.values import digest
from sweep.worker import version
from sweep.worker.job import Access, Job
from sweep.worker.template import GRACE_SECONDS

SHUTDOWN_SECONDS = 3
"""A node that is shutting down ends its trials and workers first, and then itself."""
_LAST_BYTES = 4000


def obstacle(access: Access, waits_out_outage: bool = True) -> str | None:
    """Why this node cannot run trials, as the rest of a sentence that starts with its name."""
    if access.version and (own := version.installed()) != access.version:
        return (
            f"has sweeplab {own}, and the driver {access.version}. Install the same code on all "
            "nodes. After a second `ray up`, wait until the idle workers have gone."
        )
    return storage_obstacle(access, waits_out_outage)


def storage_obstacle(access: Access, waits_out_outage: bool) -> str | None:
    _use_credentials(access)
    place, prove = access.proof.rsplit("/", 2)[0], functools.partial(_prove, access.proof)
    try:
        try:
            is_seen = prove()
        except storage.StorageError as error:
            if not waits_out_outage or "ACCESS_DENIED" in str(error):  # which is no outage
                raise
            is_seen = storage.patiently(prove)
    except OSError as error:
        return f"cannot use the storage: {error}. Check its access to {place}."
    if is_seen:
        return None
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
    close_abandoned(files.folder, files.work, GRACE_SECONDS + 2)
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
