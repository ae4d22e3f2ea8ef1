"""The lock that one driver holds on a sweep. The system releases it with its holder."""

import fcntl
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock

_PROBE_SECONDS = 0.5


def acquire(path: Path) -> AbstractContextManager[object]:
    """Raises filelock's Timeout if it is held, other than for a moment by `is_held`."""
    return FileLock(path).acquire(timeout=_PROBE_SECONDS)


def is_held(path: Path) -> bool:
    """Unlike a process id, this also holds for a driver in a container or on a shared disk."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # held, or on a disk that cannot tell
        return True
    return False
