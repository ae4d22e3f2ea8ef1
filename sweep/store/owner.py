"""Telling a store that was moved from a copy of it, which owns nothing outside itself."""

import json
import socket
import uuid
from contextlib import suppress
from pathlib import Path

from analysis.io.atomic import replacing
from sweep.store.folder import SweepFolder
from sweep.store.journal import journal_id, read_state
from sweep.store.plan import stored_plans


def owner_id(folder: SweepFolder) -> str:
    """What marks the sweep's files under `storage:`, and its experiment in a team's MLflow.

    It is the journal's id, except in a copy, which gets a new one. For the holder of the lock.
    """
    status = folder.path.stat()
    here = {"host": socket.gethostname(), "path": str(folder.path)}
    here |= {"disk": str(status.st_dev), "inode": str(status.st_ino)}
    try:
        then = json.loads(folder.owner.read_bytes())
    except (FileNotFoundError, ValueError):
        then, is_same = {"id": journal_id(folder.journal)}, _was_never_copied(folder)
    else:
        same = {name for name in here if here[name] == then[name]}
        # A move keeps the inode, unless it is to another disk.
        has_left = "disk" not in same and not _holds(Path(then["path"]), folder)
        is_same = "inode" in same or ("host" in same and ("path" in same or has_left))
    if (now := here | {"id": then["id"] if is_same else uuid.uuid4().hex}) != then:
        with replacing(folder.owner) as file:
            file.write(json.dumps(now).encode())
    return str(now["id"])


def _was_never_copied(folder: SweepFolder) -> bool:
    """Up to 0.2, only the plans told where a sweep had been, and the journal on which machines."""
    places = {Path(plan.home, "sweeps", folder.path.name) for plan in stored_plans(folder)}
    if not (others := places - {folder.path}):
        return True
    is_here = read_state(folder).hosts <= {socket.gethostname()}
    return is_here and not any(_holds(place, folder) for place in others)


def _holds(place: Path, folder: SweepFolder) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        try:
            return journal_id(SweepFolder(place).journal) == journal_id(folder.journal)
        except PermissionError:  # a colleague's, which may well be the original
            return True
    return False
