"""Which files an attempt has read, and which it has written outside its own folder.

Three things tell: each Python's notes, the times of last access in the working folder, and the
paths that the command and the parameters name.
"""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sweep.capture.streams import GrowingFile
from sweep.code.hashes import hash_of, sample
from sweep.code.project import MAX_BYTES, Project
from sweep.code.work_folder import WorkFolder
from sweep.imports import is_the_products
from sweep.startup.sweep_files import (
    APPENDED,
    DATABASE,
    HEARD,
    OVERWRITTEN,
    READ,
    is_installed,
)

_LARGE_BYTES = 10_000_000
_HASHING = threading.Semaphore(2)


@dataclass(frozen=True)
class Used:
    """A name is a path from the sweep file's folder, or an absolute one."""

    read: Mapping[str, str] = field(default_factory=dict)
    """With each file's hash."""
    appended: Sequence[str] = ()
    overwritten: Sequence[str] = ()
    fresh: Sequence[str] = ()
    """Those among `read` that something had written since the attempt began."""
    large: Mapping[str, str] = field(default_factory=dict)
    """Those that it made in its folder, each with a hash of some of it."""


class Usage:
    def __init__(
        self,
        project: Project,
        work: WorkFolder,
        texts: Iterable[str],
        notes: Path,
        cache: Path | None,
        ours: Iterable[Path],
        prepared: Path,
    ) -> None:
        """`texts` may name files. Without `cache`, nothing is hashed. `ours` are sweeplab's."""
        self._project, self._work, self._cache, self._ours = project, work, cache, list(ours)
        self._prepared, self._began = f"{prepared}/", time.time()
        notes.write_bytes(b"")
        self._notes = GrowingFile(notes)
        self._heard: defaultdict[str, str] = defaultdict(str)
        """What Python did to each file, in order."""
        self._has_python = False
        self._hashes: dict[str, str | None] = {}
        self._hashing: list[threading.Thread] = []
        self._fresh: set[str] = set()
        self._named = dict(self._names_in(texts))
        """Whether each is surely meant as a path, and not a word such as `test`."""
        links = (os.path.relpath(path, project.folder) for path in work.linked_files)
        self._before = {name: sample(project.path_of(name)) for name in (*links, *self._named)}

    def listen(self) -> None:
        """A file is hashed at once, before it can be edited."""
        for line in filter(None, os.fsdecode(self._notes.new_lines()).split("\n")):
            kind, self._has_python = line[0], True
            # What `prepare` read counts in place of what it wrote.
            if kind != HEARD and not line.startswith(READ + self._prepared):
                if name := self._name(Path(line[1:])):
                    self._heard[name] += kind
                if name and self._heard[name] == READ:
                    self._hash(name)

    def so_far(self, waits: bool = False) -> Used:
        """Unless it `waits`, without the files that are still being hashed."""
        self.listen()
        opened = {os.path.relpath(path, self._project.folder) for path in self._work.read()}
        roles = defaultdict(list)
        for name in sorted({*opened, *self._heard, *self._named}):
            roles[self._role(name, opened)].append(name)
        for name in roles[READ]:
            self._hash(name)
        while waits and self._hashing:
            self._hashing.pop().join()
        read = {name: found for name in roles[READ] if (found := self._hashes[name])}
        return Used(read, roles[APPENDED], roles[OVERWRITTEN], sorted(self._fresh & read.keys()))

    def old_checkpoint(self) -> str | None:
        """A binary file of the project that Python has read, and then overwritten."""
        return next(filter(self._is_old_checkpoint, self._heard), None)

    def old_text(self, file: Path) -> bytes:
        """What the project's file holds, unless Python began by overwriting the trial's `file`."""
        self.listen()
        name = self._name(file)
        with suppress(OSError):
            if name and not self._heard.get(name, "").startswith(OVERWRITTEN):
                return self._project.frozen(name).read_bytes()
        return b""

    def _is_old_checkpoint(self, name: str) -> bool:
        before, is_overwritten, _ = self._heard.get(name, "").partition(OVERWRITTEN)
        path = self._project.path_of(name)
        if not (is_overwritten and READ in before and self._work.holds(path)):
            return False
        with suppress(OSError), self._project.frozen(name).open("rb") as file:
            return b"\0" in file.read(8000)  # as git tells
        return False

    def is_unheard(self) -> bool:
        """Whether it seems to have run a Python that did not load sweeplab's hooks."""
        return not self._has_python and any(path.endswith(".py") for path in self._work.read())

    def large_files(self, files: Path) -> dict[str, str]:
        made = {name: files / kept for name, kept in self._work.made().items()}
        sizes = {
            name: os.path.lexists(path) and path.lstat().st_size for name, path in made.items()
        }
        large = {name: sample(made[name]) for name, size in sizes.items() if size >= _LARGE_BYTES}
        return {name: found.content for name, found in large.items() if found}

    def _role(self, name: str, opened: set[str]) -> str | None:
        """READ, APPENDED, OVERWRITTEN, or None for a file that matters to no other trial."""
        path, heard = self._project.path_of(name), self._heard.get(name, "")
        if os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name that is too long)
            return READ if self._stands_for_its_files(name, opened) else None
        if not name.startswith("/") and self._work.holds(path):
            is_input = self._has_read_copy(name, heard, opened) or self._is_old_checkpoint(name)
            return READ if is_input else None
        if OVERWRITTEN in heard or APPENDED in heard:
            return OVERWRITTEN if OVERWRITTEN in heard else APPENDED
        if DATABASE in heard:  # which takes several writers
            return APPENDED if self._is_fresh(path) else READ
        if READ in heard:
            has_grown = name in self._fresh and self._before.get(name) and self._change(name)
            return APPENDED if has_grown == APPENDED else READ
        return self._change(name) or (READ if name in self._named or _was_read(path) else None)

    def _has_read_copy(self, name: str, heard: str, opened: set[str]) -> bool:
        """As the project has it. A stale output is written before it is read, if ever it is."""
        path, was_read = self._project.path_of(name), READ in heard.partition(OVERWRITTEN)[0]
        match self._work.fate(str(path)):
            case "as given":
                return name in opened or name in self._named or bool(heard.strip(APPENDED))
            case "replaced" if OVERWRITTEN not in heard:  # as by `sed -i`
                return True
            case "replaced" | "changed" if was_read:
                given = sample(self._project.frozen(name))
                now = given and sample(Path(f"{self._work.tree}{path}"), given.size)
                return OVERWRITTEN in heard or bool(given and now and given.content == now.content)
        return False

    def _stands_for_its_files(self, name: str, opened: set[str]) -> bool:
        """A folder does if it is an input, and the files that were opened may not be all of it."""
        heard, below = self._heard.get(name, ""), f"{name}/"
        if name not in self._named:
            return READ in heard  # by a library that takes a folder as one data set
        kinds = "".join(kinds for each, kinds in self._heard.items() if each.startswith(below))
        is_output = APPENDED in kinds or OVERWRITTEN in kinds
        is_output = is_output or any(each.startswith(below) for each in self._work.made())
        if is_output or self._is_fresh(self._project.path_of(name)):
            return False
        is_seen = kinds or any(each.startswith(below) for each in opened)
        return bool(heard) or ((self._named[name] or name in opened) and not is_seen)

    def _change(self, name: str) -> str | None:
        """How a program that Python does not hear has changed a file outside the folder."""
        before = self._before.get(name)
        now = sample(self._project.path_of(name), before and before.size)
        if now is None or now == before or name not in self._before:
            return None
        has_grown = before is None or (now.content == before.content and now.size > before.size)
        return APPENDED if has_grown else OVERWRITTEN

    def _names_in(self, texts: Iterable[str]) -> Iterator[tuple[str, bool]]:
        for text in texts:
            for word in {text, text.rpartition(":")[0], *re.split(r"[\s=,]", text)} - {""}:
                name = os.path.normpath(os.path.expanduser(word))  # noqa: PTH111 (~nobody)
                path = self._project.path_of(name)
                is_around = self._project.folder.is_relative_to(path)
                if "\0" in name or is_around or is_installed(str(path)) or self._is_ours(path):
                    continue
                if "/" in word or os.path.lexists(path):
                    yield name, "/" in word

    def _name(self, path: Path) -> str | None:
        """None for what is sweeplab's own."""
        project = self._project
        if path.is_relative_to(self._work.tree):
            return os.path.relpath("/" / path.relative_to(self._work.tree), project.folder)
        for tree in project.import_trees.values():
            if path.is_relative_to(tree):
                return str("/" / path.relative_to(tree))
        return None if self._is_ours(path) or is_the_products(path) else str(path)

    def _is_ours(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._ours))

    def _is_fresh(self, path: Path) -> bool:
        with suppress(OSError):
            return min((status := path.stat()).st_mtime, status.st_ctime) > self._began
        return False

    def _hash(self, name: str) -> None:
        if name in self._hashes or not (cache := self._cache):
            self._hashes.setdefault(name, None)
            return
        self._hashes[name], path = None, self._project.frozen(name)
        self._fresh |= {name} if self._is_fresh(path) else set()

        def find() -> None:
            with _HASHING:
                self._hashes[name] = hash_of(path, cache)

        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size <= MAX_BYTES:
                self._hashes[name] = hash_of(path, cache)
            else:
                self._hashing.append(threading.Thread(target=find, daemon=True))
                self._hashing[-1].start()


def _was_read(path: Path) -> bool:
    """Listing a folder follows its links too. A read leaves a time of access within a day."""
    with suppress(OSError):
        status, flags = path.stat(), os.statvfs(path).f_flag
        keeps_times = not flags & (os.ST_RDONLY | getattr(os, "ST_NOATIME", 0))
        return not keeps_times or status.st_atime > max(status.st_mtime, time.time() - 2 * 86400)
    return False
