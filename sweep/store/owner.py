"""Telling a store that was moved from a copy of it, which owns nothing outside itself."""

import json
import socket
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from analysis.io.atomic import replacing
from sweep.store.folder import SweepFolder
from sweep.store.journal import journal_id, read_state
from sweep.store.plan import stored_plans


class Owner(NamedTuple):
    id: str
    """Marks the files under `storage:`, and the experiment in a team's MLflow."""
    is_sure: bool
    """A move to another disk looks like a copy whose original has moved, so it deletes nothing."""


def owner_of(folder: SweepFolder) -> Owner:
    try:
        then = json.loads(folder.owner.read_bytes())
    except (FileNotFoundError, ValueError):
        is_first = _was_never_copied(folder)
        return Owner(journal_id(folder.journal) if is_first else uuid.uuid4().hex, is_sure=True)
    same = {name for name, value in _place(folder).items() if value == then[name]}
    if same >= {"host", "disk", "inode"} or ("path" in same and same & {"host", "inode"}):
        return Owner(then["id"], then["is_sure"])
    has_left = "host" in same and "disk" not in same and not _holds(Path(then["path"]), folder)
    if has_left or "inode" in same:
        return Owner(then["id"], is_sure=False)
    return Owner(uuid.uuid4().hex, is_sure=True)


def claim(folder: SweepFolder) -> str:
    """Note where the sweep now is, and return its owner's id. For the holder of the lock."""
    text = json.dumps(_place(folder) | (owner := owner_of(folder))._asdict()).encode()
    if not folder.owner.exists() or folder.owner.read_bytes() != text:
        with replacing(folder.owner) as file:
            file.write(text)
    return owner.id


def _place(folder: SweepFolder) -> dict[str, object]:
    status, host = folder.path.stat(), socket.gethostname()
    return {"host": host, "path": str(folder.path), "disk": status.st_dev, "inode": status.st_ino}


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
