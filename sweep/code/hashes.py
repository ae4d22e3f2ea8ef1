"""Telling the versions of a file or a folder apart, by content alone."""

import functools
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sweep.code.project import MAX_BYTES
from sweep.startup.sweep_files import MOST_NOTED
from sweep.values import digest

_SAMPLE_BYTES = 4096


def hash_of(path: Path, cache: Path) -> str | None:
    """None for what cannot be read. That of a large file is kept in the folder `cache`."""
    with suppress(OSError, ValueError):
        if path.is_dir():  # which may hold terabytes, so its large files are only sampled
            return digest([(name, _brief_hash(path / name)) for name in files_in(path)])[:12]
        if path.is_file():
            if (stamp := _stamp(path))[0] <= MAX_BYTES:
                return _hash(path, stamp)
            kept = cache / digest([str(path.resolve()), stamp])[:32]
            if not (found := kept.read_text() if kept.exists() else ""):
                found = _hash(path, stamp)
                with suppress(OSError):
                    cache.mkdir(exist_ok=True)
                    kept.write_text(found)
            return found
    return None


def files_in(folder: Path) -> list[str]:
    """The first, at any depth, that are not hidden."""

    def walk() -> Iterator[str]:
        for top, folders, names in os.walk(folder):
            folders[:] = sorted(n for n in folders if not n.startswith((".", "__pycache__")))
            below = top[len(str(folder)) :]
            yield from (f"{below}/{name}"[1:] for name in sorted(names) if name[0] != ".")

    return list(islice(walk(), MOST_NOTED))


class Sample(NamedTuple):
    size: int
    content: str
    """A hash of its start, middle and end."""


def sample(path: Path, size: int | None = None) -> Sample | None:
    """With `size`, the content is of that much of it, which tells whether it has only grown."""
    with suppress(OSError, ValueError):
        if path.is_file():
            status = path.stat()
            # Or else it would seem that a trial has read it. Only its owner may ask for that.
            unseen = getattr(os, "O_NOATIME", 0) * (status.st_uid == os.geteuid())
            with os.fdopen(os.open(path, os.O_RDONLY | unseen), "rb", buffering=0) as file:
                end = status.st_size if size is None else size
                starts = (max(0, at) for at in (0, end // 2, end - _SAMPLE_BYTES))
                parts = (os.pread(file.fileno(), min(_SAMPLE_BYTES, end - at), at) for at in starts)
                return Sample(status.st_size, hashlib.sha256(b"".join(parts)).hexdigest())
    return None


def _brief_hash(path: Path) -> object:
    with suppress(OSError):
        is_small = (stamp := _stamp(path))[0] <= MAX_BYTES and path.is_file()
        return _hash(path, stamp) if is_small else sample(path)
    return None


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(20_000)
def _hash(path: Path, _stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
