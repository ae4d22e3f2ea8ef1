"""Which files an attempt has read, and which it has written outside its own folder.

Three things tell, and none changes what the trial does: each Python's notes, the times of last
access in the working folder, and the paths that the command and the parameters name.
"""

import functools
import hashlib
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sweep.capture.metrics import GrowingFile
from sweep.code.project import MAX_BYTES, Project
from sweep.code.work_folder import WorkFolder
from sweep.imports import PRODUCT, own_packages
from sweep.startup.sweep_files import APPENDED, HEARD, MOST_NOTED, OVERWRITTEN, READ, is_installed
from sweep.values import digest

_SAMPLE_BYTES = 4096
_LARGE_BYTES = 10_000_000
_HASHING = threading.Semaphore(2)


@dataclass(frozen=True)
class Used:
    """A name is a path from the sweep file's folder, or an absolute one."""

    read: Mapping[str, str] = field(default_factory=dict)
    """With each file's hash."""
    outputs: Sequence[str] = ()
    """Those that it appended to, or wrote under `shared`. They are nobody's data."""
    overwritten: Sequence[str] = ()
    """Outside its folder and `shared`."""
    large: Mapping[str, str] = field(default_factory=dict)
    """Those that it made in its folder, each with a hash of some of it."""


def file_hash(path: Path, cache: Path) -> str | None:
    """None for what is no readable file. That of a large one is kept in the folder `cache`."""
    with suppress(OSError, ValueError):
        if path.is_file():
            status = path.stat()
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if status.st_size <= MAX_BYTES:
                return _hash(path, stamp)
            kept = cache / digest([str(path.resolve()), stamp])[:32]
            if not (found := kept.read_text() if kept.exists() else ""):
                found = _hash(path, stamp)
                with suppress(OSError):
                    cache.mkdir(exist_ok=True)
                    kept.write_text(found)
            return found
    return None


@functools.lru_cache(20_000)
def _hash(path: Path, _stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def is_the_products(path: Path) -> bool:
    return any(path.is_relative_to(PRODUCT / name) for name in own_packages())


class _Sample(NamedTuple):
    """Enough of a file to tell later whether it has only grown."""

    size: int
    modified: int
    ends: bytes


def _sample(path: Path, size: int | None = None) -> _Sample | None:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                end = status.st_size if size is None else size
                starts = (max(0, at) for at in (0, end // 2, end - _SAMPLE_BYTES))
                ends = (os.pread(file.fileno(), min(_SAMPLE_BYTES, end - at), at) for at in starts)
                return _Sample(status.st_size, status.st_mtime_ns, b"".join(ends))
    return None


class Usage:
    def __init__(
        self,
        project: Project,
        work: WorkFolder,
        texts: Iterable[str],
        notes: Path,
        cache: Path | None,
        own: Iterable[Path],
        prepared: Path,
    ) -> None:
        """`texts` may name files. Without `cache`, nothing is hashed. `own` is sweeplab's."""
        self._project, self._work, self._cache, self._own = project, work, cache, list(own)
        self._prepared = f"{prepared}/"
        notes.write_bytes(b"")
        self._notes = GrowingFile(notes)
        self._noted: dict[str, set[str]] = {READ: set(), APPENDED: set(), OVERWRITTEN: set()}
        self._hashes: dict[str, str | None] = {}
        self._hashing: list[threading.Thread] = []
        self._folders: dict[str, list[str]] = {}
        self._named = set(self._names_in(texts))
        links = (path for path, entry in work.layout.items() if isinstance(entry, str))
        watched = {*self._named, *(os.path.relpath(path, project.folder) for path in links)}
        watched |= {name for names in self._folders.values() for name in names}
        self._before = {n: _sample(project.path_of(n)) for n in watched if not self._is_copy(n)}
        self._has_python = False

    def listen(self) -> None:
        """A file is hashed at once, before it can be edited."""
        for line in os.fsdecode(self._notes.new_lines()).splitlines():
            if line == HEARD:
                self._has_python = True
            elif line.startswith(READ + self._prepared):
                pass  # what `prepare` read counts in its place
            elif name := self._name(Path(line[1:])):
                if line[0] != READ:
                    self._noted[line[0]].add(name)
                elif not any(name in names for names in self._noted.values()):
                    self._noted[READ].add(name)
                    self._hash(name)

    def so_far(self, waits: bool = False) -> Used:
        """Unless it `waits`, without the files that are still being hashed."""
        self.listen()
        project, noted = self._project, self._noted
        opened = noted[READ] | {os.path.relpath(p, project.folder) for p in self._work.read()}
        appended, overwritten = set(noted[APPENDED]), set(noted[OVERWRITTEN])
        for name in (
            ((opened | self._named) & self._before.keys()) - noted[READ] - appended - overwritten
        ):
            if kind := self._change(name):
                (appended if kind == APPENDED else overwritten).add(name)
        written = appended | overwritten
        made = self._work.made()
        seen = opened | self._named
        for folder, names in self._folders.items():  # for readers that Python does not hear
            if not any(name.startswith(f"{folder}/") for name in (*opened, *written, *made)):
                is_output = any(self._change(name) for name in names if name in self._before)
                seen |= set() if is_output else set(names)
        # A file that a trial changes is its output, unless it was heard to read it first.
        inputs = [name for name in seen - written if self._is_as_given(name)]
        inputs += [name for name in noted[READ] & written if self._is_copy(name)]
        for name in inputs:
            self._hash(name)
        while waits and self._hashing:
            self._hashing.pop().join()
        escaped = {name for name in written if not self._is_own(name)}
        clashing = {n for n in escaped & overwritten if not project.is_shared(project.path_of(n))}
        read = {name: found for name in sorted(inputs) if (found := self._hashes[name]) is not None}
        return Used(read, sorted(escaped - clashing), sorted(clashing))

    def is_unheard(self) -> bool:
        """Whether it seems to have run a Python that did not load sweeplab's hooks."""
        return not self._has_python and any(path.endswith(".py") for path in self._work.read())

    def _names_in(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            for word in {text, text.rpartition(":")[0], *re.split(r"[\s=,]", text)} - {""}:
                name = os.path.normpath(os.path.expanduser(word))  # noqa: PTH111 (~nobody)
                path = self._project.path_of(name)
                is_around = self._project.folder.is_relative_to(path)
                if "\0" in name or is_around or is_installed(str(path)) or self._is_ours(path):
                    continue
                if os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name that is too long)
                    below = islice(_files_below(self._project.frozen(name)), MOST_NOTED)
                    self._folders[name] = [f"{name}/{each}" for each in below]
                elif "/" in word or os.path.lexists(path):
                    yield name

    def _name(self, path: Path) -> str | None:
        """None for a folder, and for what is sweeplab's own."""
        project = self._project
        if os.path.isdir(path):  # noqa: PTH112
            return None
        if path.is_relative_to(self._work.tree):
            return os.path.relpath("/" / path.relative_to(self._work.tree), project.folder)
        for tree in project.import_trees.values():
            if path.is_relative_to(tree):
                return str("/" / path.relative_to(tree))
        return None if self._is_ours(path) or is_the_products(path) else str(path)

    def _is_ours(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._own))

    def _is_copy(self, name: str) -> bool:
        return not name.startswith("/") and isinstance(
            self._work.layout.get(str(self._project.path_of(name))), list
        )

    def _is_own(self, name: str) -> bool:
        """Whether the path stays within the attempt's folder."""
        path = os.path.realpath(f"{self._work.tree}{self._project.path_of(name)}")
        return not name.startswith("/") and Path(path).is_relative_to(self._work.tree)

    def _is_as_given(self, name: str) -> bool:
        path = str(self._project.path_of(name))
        if not name.startswith("/") and path in self._work.layout:
            return self._work.is_as_given(path)
        return not self._is_own(name)

    def _change(self, name: str) -> str | None:
        """How a file outside the folder has changed since the attempt began."""
        path, before = self._project.path_of(name), self._before[name]
        now = _sample(path, before and before.size)
        if now is None or (before and now.ends == before.ends and now.size == before.size):
            return None
        has_grown = before and now.ends == before.ends and now.size > before.size
        return APPENDED if has_grown else OVERWRITTEN

    def _hash(self, name: str) -> None:
        if name in self._hashes:
            return
        self._hashes[name], path = None, self._project.frozen(name)

        def find() -> None:
            self._hashes[name] = file_hash(path, self._cache) if self._cache else None

        def find_in_turn() -> None:
            with _HASHING:
                find()

        with suppress(OSError, ValueError):
            if path.stat().st_size <= MAX_BYTES:
                find()
            else:
                self._hashing.append(threading.Thread(target=find_in_turn, daemon=True))
                self._hashing[-1].start()


def large_files(files: Path, made: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for name, kept in made.items():
        with suppress(OSError):
            if (files / kept).lstat().st_size >= _LARGE_BYTES and (sample := _sample(files / kept)):
                found[name] = digest([sample.size, sample.ends.hex()])
    return found


def _files_below(folder: Path) -> Iterator[str]:
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        for name in sorted(name for name in names if not name.startswith(".")):
            yield os.path.relpath(f"{top}/{name}", folder)
