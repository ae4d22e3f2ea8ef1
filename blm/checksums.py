"""The checksum of files that a plan asks about once for each of its trials."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from sweep.study import InputError


def checksum(files: Iterable[Path]) -> str:
    try:
        stats = [(file.absolute(), file.stat()) for file in files]
        return _of_versions(tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Give a readable file.") from None


@functools.cache
def _of_versions(files: tuple[tuple[Path, int, int], ...]) -> str:
    """The sizes and times are there as the cache's key."""
    total = hashlib.sha256()
    for path, _, _ in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()
