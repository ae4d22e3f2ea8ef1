"""What a node does apart from attempts: proving that it can work, and examining a crash."""

import functools
import os
import uuid
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from sweep.store import storage
from sweep.store.trial_files import TrialFiles
from sweep.values import digest
from sweep.worker.job import Access, Job, Site
from sweep.worker.output import last_output


def unfitness(access: Access, waits_out_outage: bool = True) -> str | None:
    """Why this node cannot run trials, as the rest of a sentence that starts with its name."""
    if (version := _version()) != access.version:
        return f"has sweeplab {version}, and the driver {access.version}. Install one on all nodes."
    _take_up(access)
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


def shelf_of(job: Job, scratch: Path) -> TrialFiles:
    """Two sweeps may run a trial with the same key on one node."""
    return TrialFiles(job.root, job.key, scratch / "trials" / digest(job.root)[:16])


def open_site(site: Site, scratch: Path) -> tuple[Path, Path]:
    """The sweep file's folder and the prepared files on this node, with the data sets at hand."""
    if site.data:
        os.environ["SWEEP_DATA"] = str(site.data.open(scratch))
    return site.folder.open(scratch), site.prepared.open(scratch)


def salvage(job: Job, scratch: Path) -> str:
    """Keep the files of a trial whose process has died here, and return its last output."""
    shelf = shelf_of(job, scratch)
    output = last_output(shelf.folder.output)
    if shelf.is_remote and job.site.access:
        _take_up(job.site.access)
        with suppress(OSError):
            shelf.keep()
        shelf.discard()
    return output


@functools.cache
def _version() -> str:
    return metadata.version("sweeplab")


@functools.cache
def _prove(proof: str) -> bool:
    if is_seen := storage.exists(proof):
        storage.touch(reply := f"{proof}-{uuid.uuid4().hex}")
        storage.delete(reply)
    return is_seen


def _take_up(access: Access) -> None:
    """A node's own settings stand, since it may have its own keys or route to the bucket."""
    keys = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
    own = os.environ.keys() | (keys if "AWS_ACCESS_KEY_ID" in os.environ else set())
    os.environ.update({k: v for k, v in access.credentials.items() if k not in own})
