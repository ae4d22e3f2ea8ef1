"""The copy of a project that is made once for each command, and from which attempts get theirs.

A copy is a tree that mirrors absolute paths. It has small files as copies and all else as links,
also beside the project, so that `../data` leads where it did.
"""

import heapq
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from sweep.imports import PRODUCT
from sweep.startup.sweep_files import is_installed
from sweep.study import InputError

MAX_BYTES = 1 << 20
_ALWAYS_BYTES, _TOTAL_BYTES = 1 << 16, 32 << 20
_MAX_ENTRIES, _MAX_IN_FOLDER = 2000, 500
_LEVELS_ABOVE = 2
"""So many folders above the project are linked however much they hold."""
_NOT_COPIED = (".git", "node_modules")
_MAX_TEMP_PATH = 16  # Ray's sockets go below it, and a socket's path may be 103 bytes long


@dataclass(frozen=True)
class Project:
    """No path has a link in it."""

    root: Path
    folder: Path
    """That of the sweep file."""
    place: Path
    """Holds the trees."""
    shared: tuple[Path, ...] = ()
    imported: tuple[Path, ...] = ()
    """The folders outside `root` that Python imports from. All attempts share their copies."""

    @property
    def tree(self) -> Path:
        return self.place / "project"

    @property
    def import_trees(self) -> dict[Path, Path]:
        return {root: self.place / f"imported-{n}" for n, root in enumerate(self.imported)}

    def path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / name))

    def name_of(self, path: Path) -> str:
        """Within the project, it does not depend on where that is."""
        return os.path.relpath(path, self.folder) if path.is_relative_to(self.root) else str(path)

    def frozen(self, name: str) -> Path:
        """The file as trials get it. An absolute path into the project leads to no copy."""
        path = self.path_of(name)
        trees = self.import_trees if name.startswith("/") else {self.root: self.tree}
        if name.startswith("/") and path.is_relative_to(self.root):
            return path
        found = (mirrored(path, tree) for root, tree in trees.items() if path.is_relative_to(root))
        return next(found, path)

    def is_shared(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self.shared))

    def modules(self) -> list[Path]:
        return list(mirrored(self.root, self.tree).rglob("*.py"))

    def copied_to(self, place: Path) -> Self:
        shutil.copytree(self.place, place, symlinks=True)
        return replace(self, place=place)


def mirrored(path: Path, tree: Path) -> Path:
    return tree / path.relative_to("/")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private one, which goes even if this process is killed."""
    usual = tempfile.gettempdir()
    parent = usual if len(usual) <= _MAX_TEMP_PATH else "/tmp"
    scratch = Path(tempfile.mkdtemp(prefix="sweep-", dir=parent)).resolve()
    line, nowhere = ["sh", "-c", 'read _; rm -rf "$0"', str(scratch)], subprocess.DEVNULL
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
    ) as cleaner:
        try:
            yield scratch
        finally:
            cleaner.communicate(b"\n")


def repository(folder: Path) -> Path:
    """The git repository around `folder`, or else that. A home folder may be one for dotfiles."""
    found = (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git"))
    return next((each for each in found if each != Path.home().resolve()), folder)


def import_roots() -> Iterator[Path]:
    """PYTHONPATH, and the projects that were installed with `pip install -e`."""
    places = list(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    for distribution in metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            places.append(unquote(urlsplit(origin["url"]).path))
    for path in dict.fromkeys(Path(place).expanduser().resolve() for place in places):
        if path != PRODUCT and path.is_dir() and not is_installed(f"{path}/"):
            yield path


def make_shared(folder: Path, names: Collection[str]) -> tuple[Path, ...]:
    """A missing one becomes a folder, unless it has an extension."""
    paths = tuple((folder / Path(name).expanduser()).resolve() for name in names)
    for name, path in zip(names, paths, strict=True):
        if folder.is_relative_to(path):
            raise InputError(f"`{name}` holds the sweep file's folder. Name what is shared in it.")
        if "*" in name:
            raise InputError(
                f"`{name}` is a pattern. Name the file, or the folder that holds them."
            )
        try:
            if not path.exists():
                is_file = re.search(r"[^/.]\.[A-Za-z]\w*$", name)
                (path.parent if is_file else path).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path} cannot be made: {error.strerror}.") from None
    return paths


def copy_project(
    project: Project,
    is_ignored: Callable[[Path], bool] = lambda _: False,
    left_out: Collection[Path] = (),
) -> None:
    """Make its trees. If they are there, they take in all that has changed but Python's code."""
    earlier = project.tree.with_name("earlier")
    with suppress(FileNotFoundError):
        project.tree.rename(earlier)
    _Tree(project.tree, project.root, project.shared, is_ignored, left_out).fill(project.folder)
    for module in mirrored(project.root, earlier).rglob("*.py"):
        copy = project.tree / module.relative_to(earlier)
        if (
            not module.is_symlink()
            and copy.parent.is_dir()
            and copy.parent == copy.parent.resolve()
        ):
            module.replace(copy)
    shutil.rmtree(earlier, ignore_errors=True)
    for root, tree in project.import_trees.items():
        if not tree.exists():
            _Tree(tree, root, project.shared, is_ignored, left_out).fill(root)


class _Tree:
    def __init__(
        self,
        tree: Path,
        root: Path,
        shared: Collection[Path],
        is_ignored: Callable[[Path], bool],
        left_out: Collection[Path],
    ) -> None:
        self._tree, self._root, self._shared = tree, root, shared
        self._is_ignored, self._left_out = is_ignored, left_out
        self._stores = {
            folder for path in left_out for folder in path.parents if root in folder.parents
        }
        """The folders that lead to what is left out."""
        self._entries_left, self._bytes_left = _MAX_ENTRIES, _TOTAL_BYTES

    def fill(self, start: Path) -> None:
        """Nearest first, from `start` and then from each folder above it."""
        mirrored(start, self._tree).mkdir(parents=True)
        self._stores -= {start, *start.parents}
        for top in (start, *start.parents):
            is_near = len(top.parts) >= len(self._root.parts) - _LEVELS_ABOVE
            found = self._add(top, _listing(top, None if is_near else _MAX_IN_FOLDER) or [])
            # The folder that has had the fewest entries goes next, so that data starve no other.
            turns = [(0, folder, deque([folder])) for folder in sorted(found)]
            while turns:
                had, name, waiting = heapq.heappop(turns)
                folder, room = waiting.popleft(), min(_MAX_IN_FOLDER, self._entries_left)
                entries = _listing(folder, None if folder in self._stores else max(room, 0))
                if entries is None:
                    mirrored(folder, self._tree).symlink_to(folder)
                else:
                    mirrored(folder, self._tree).mkdir()
                    waiting += self._add(folder, entries)
                if waiting:
                    heapq.heappush(turns, (had + len(entries or ()), name, waiting))
        for path in self._shared:  # a file that the first trial is to make
            link = mirrored(path, self._tree)
            if link == link.resolve() and not (path.exists() or link.exists()):
                with suppress(FileNotFoundError):
                    link.symlink_to(_as_shared(path))

    def _add(self, folder: Path, entries: list[os.DirEntry[str]]) -> Iterator[Path]:
        """Yields the folders whose turn is to come."""
        is_inside, here = folder.is_relative_to(self._root), mirrored(folder, self._tree)
        is_store = folder in self._stores and self._is_ignored(folder)
        for entry in sorted(
            entries, key=lambda entry: (not entry.name.endswith(".py"), entry.name)
        ):
            path, copy = folder / entry.name, here / entry.name
            if path in self._left_out or os.path.lexists(copy):
                continue
            self._entries_left -= is_inside
            if path in self._stores:
                yield path
            elif path in self._shared:
                copy.symlink_to(_as_shared(path))
            elif not is_inside or is_store or entry.name in _NOT_COPIED or self._is_ignored(path):
                copy.symlink_to(path)
            elif entry.is_symlink():
                target = Path(os.path.realpath(path))
                is_own = target.is_relative_to(self._root)
                copy.symlink_to(os.path.relpath(target, folder) if is_own else target)
            elif entry.is_dir():
                yield path
            elif not self._copy(entry, copy):
                copy.symlink_to(path)

    def _copy(self, entry: os.DirEntry[str], copy: Path) -> bool:
        with suppress(FileNotFoundError, PermissionError):
            size = entry.stat().st_size
            has_room = size <= _ALWAYS_BYTES or size <= min(MAX_BYTES, self._bytes_left)
            if entry.is_file() and has_room and self._entries_left > -_MAX_IN_FOLDER:
                shutil.copy2(entry.path, copy)  # Python and Numba tell a valid cache by the time
                self._bytes_left -= size
                return True
        return False


def _as_shared(path: Path) -> str:
    """Spelt so that a trial's `Listener` does not take the link for that of a large file."""
    return f"{path.parent}/./{path.name}"


def _listing(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """None if it holds more than `most`, or cannot be read."""
    with suppress(OSError), os.scandir(folder) as listing:
        entries = list(islice(listing, None if most is None else most + 1))
        return entries if most is None or len(entries) <= most else None
    return None
