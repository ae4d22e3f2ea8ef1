"""An attempt's own copy of the project. What it makes or changes there becomes the trial's files.

They are hard links, so nothing large is copied, and a kill at any moment loses nothing: whoever
next holds the trial's lock can `close` the folder, from what `make` has left on the disk.
"""

import fcntl
import json
import os
import shutil
import stat
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

from analysis.io.atomic import replacing
from sweep.code.project import Project, mirrored
from sweep.store.folder import TrialFolder

_UNREAD = 1
"""The time of last access that each copy and link starts with."""
_ABOVE, _ON_CLASH = "_parent", "_working-folder"

Layout = dict[str, list[int] | str | None]
"""By its path in the tree: a copy's size, time and inode, a link's target, or None for a folder."""


class WorkFolder:
    def __init__(self, own: TrialFolder, tree: Path) -> None:
        self._own, self.tree = own, tree
        self._index = tree.with_suffix(".json")
        self.layout: Layout = {}

    def make(self, project: Project, renewed: Container[str] = ()) -> Path:
        """With the trial's earlier files in place, unless the user has `renewed` the originals.

        Returns where the attempt starts.
        """
        self.layout = dict(_copy(str(project.tree), str(self.tree), ""))
        start, made = mirrored(project.folder, self.tree), self.made()
        for name, kept in list(made.items()):
            path = Path(os.path.normpath(start / name))
            if name in renewed or self.tree not in path.parents:
                continue
            if not _link(self._own.files / kept, path, self.tree):
                del made[name]
        self._remember(made)
        self._index.write_text(json.dumps([str(start.relative_to(self.tree)), self.layout]))
        return start

    @property
    def linked_files(self) -> list[str]:
        links = (path for path, entry in self.layout.items() if isinstance(entry, str))
        return [path for path in links if os.path.isfile(path)]  # noqa: PTH113

    def made(self) -> dict[str, str]:
        """Each file's path among the trial's files, by its path from where attempts start."""
        with suppress(FileNotFoundError):
            return dict(json.loads(self._own.made.read_bytes()))
        return {}

    def read(self) -> Iterator[str]:
        """The copies that any program has read and the links that it has followed, by their times.

        Some disks keep no such time.
        """
        for path, entry in self.layout.items():
            with suppress(OSError):
                is_input = entry and "/__pycache__/" not in path
                if is_input and os.lstat(f"{self.tree}{path}").st_atime_ns != _UNREAD:
                    yield path

    def holds(self, path: Path) -> bool:
        """Whether the project's `path` stays within this folder, with no link leading out."""
        if isinstance(self.layout.get(str(path)), list):
            return True
        return f"{os.path.realpath(f'{self.tree}{path}')}/".startswith(f"{self.tree}/")

    def fate(self, path: str) -> Literal["as given", "changed", "replaced"] | None:
        """None for a file that the project does not have, or that has gone."""
        with suppress(OSError):
            status, entry = os.lstat(f"{self.tree}{path}"), self.layout.get(path)
            if isinstance(entry, str):  # reading a link's target would count as following it
                return "as given" if stat.S_ISLNK(status.st_mode) and not status.st_mtime else None
            if entry and entry[:2] == [status.st_size, status.st_mtime_ns]:
                return "as given"
            if entry:
                return "changed" if entry[2] == status.st_ino else "replaced"
        return None

    def collect(self) -> None:
        """Bring the trial's files up to date with the folder, which may be in use."""
        try:
            start, self.layout = json.loads(self._index.read_bytes())
        except (FileNotFoundError, ValueError):  # no attempt has begun in it
            return
        files, made = self._own.files, self.made()
        found = {os.path.relpath(path, f"/{start}"): path for path in self._new("")}
        for name in made.keys() - found.keys():
            if _is_plain((gone := files / made.pop(name)).parent, files):
                with suppress(OSError):
                    gone.rmdir() if gone.is_dir() and not gone.is_symlink() else gone.unlink()
        for name in found.keys() - made.keys():
            kept = "/".join(_ABOVE if part == ".." else part for part in name.split("/"))
            is_free = not os.path.lexists(files / kept) and _is_plain((files / kept).parent, files)
            made[name] = kept if is_free else f"{_ON_CLASH}/{kept}"
        self._remember(made)
        for name, path in found.items():
            _link(Path(f"{self.tree}{path}"), files / made[name], files, self.tree)

    def close(self) -> None:
        if not self.tree.is_symlink():
            self.collect()
        self.remove()

    def remove(self) -> None:
        self._index.unlink(missing_ok=True)
        if self.tree.is_symlink():
            self.tree.unlink()
        shutil.rmtree(self.tree, ignore_errors=True)

    def _new(self, folder: str) -> Iterator[str]:
        """Files, links and empty folders. Bytecode is nobody's result."""
        entries = []
        with suppress(FileNotFoundError), os.scandir(f"{self.tree}{folder}") as listing:
            entries = list(listing)
        if not entries and folder and folder not in self.layout:
            yield folder
        for entry in entries:
            path = f"{folder}/{entry.name}"
            if entry.is_dir(follow_symlinks=False):
                if not os.access(entry.path, os.R_OK | os.W_OK | os.X_OK):
                    Path(entry.path).chmod(0o700)
                yield from self._new(path) if entry.name != "__pycache__" else ()
            elif (entry.is_symlink() or entry.is_file()) and self.fate(path) != "as given":
                yield path

    def _remember(self, made: dict[str, str]) -> None:
        if made != self.made():
            with replacing(self._own.made) as file:
                file.write(json.dumps(made).encode())


def _copy(source: str, target: str, folder: str) -> Iterator[tuple[str, list[int] | str | None]]:
    """With text for paths, since pathlib would double the time."""
    os.makedirs(target + folder, mode=0o777 if folder else 0o700)  # noqa: PTH103
    for entry in os.scandir(source + folder):
        path = f"{folder}/{entry.name}"
        if entry.is_symlink():
            os.symlink(leads_to := os.readlink(entry.path), target + path)  # noqa: PTH115, PTH211
            os.utime(target + path, ns=(_UNREAD, 0), follow_symlinks=False)
            yield path, leads_to
        elif entry.is_dir():
            yield path, None
            yield from _copy(source, target, path)
        else:
            status = entry.stat()
            shutil.copyfile(entry.path, target + path)
            os.chmod(target + path, status.st_mode)  # noqa: PTH101
            os.utime(target + path, ns=(_UNREAD, status.st_mtime_ns))
            status = os.lstat(target + path)
            yield path, [status.st_size, status.st_mtime_ns, status.st_ino]


def _is_plain(folder: Path, top: Path) -> bool:
    """Whether the way from `top` holds nothing but folders, as far as it exists."""
    steps = [each for each in (folder, *folder.parents) if top in each.parents]
    return not any(each.is_symlink() or each.is_file() for each in steps)


def _link(source: Path, target: Path, top: Path, within: Path | None = None) -> bool:
    """Whether `target`, below `top`, is now the same as `source`."""
    if not _is_plain(target.parent, top) or (target.is_dir() and not target.is_symlink()):
        return source.is_dir() and _is_plain(target, top)
    try:
        status = source.lstat()
        with suppress(FileNotFoundError):
            if (status.st_ino, status.st_size) == ((now := target.lstat()).st_ino, now.st_size):
                return True
            target.unlink()
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(status.st_mode):
            is_own = within and within in (leads_to := source.readlink()).parents
            target.symlink_to(
                os.path.relpath(leads_to, source.parent) if is_own else source.readlink()
            )
        elif stat.S_ISDIR(status.st_mode):
            target.mkdir()
        else:
            try:
                target.hardlink_to(source)
            except OSError:  # on a disk that has none
                shutil.copy2(source, target)
    except FileNotFoundError:  # the trial or the user has removed it since
        return False
    return True


def lock(output: BinaryIO, seconds: float) -> bool:
    """An attempt holds the lock of its trial's log for as long as its folder is in use."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.1)
        except OSError:  # on a disk that cannot tell
            return True
        else:
            return True


def close_abandoned(own: TrialFolder, tree: Path, seconds: float = 0) -> None:
    """For a folder whose attempt was killed."""
    with suppress(OSError), own.output.open("ab") as output:
        if lock(output, seconds):
            WorkFolder(own, tree).close()
