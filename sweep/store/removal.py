"""Measuring and removing folders, without following a link."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from sweep.store import storage


@dataclass(frozen=True)
class Removal:
    place: str
    root: str
    """The store or the storage, which the removal must not leave."""

    @property
    def exists(self) -> bool:
        if storage.is_bucket(self.place):
            return bool(storage.listing(self.place))
        return os.path.lexists(self.place)

    @property
    def is_within_root(self) -> bool:
        """A link at the place itself is, since only the link goes."""
        path = Path(self.place)
        if ".." in path.parts:
            return False
        return storage.is_bucket(self.place) or path.parent.resolve().is_relative_to(self.root)

    def size(self, with_shared: bool = True) -> int:
        """`with_shared` counts files that have another hard link too."""
        if storage.is_bucket(self.place):
            return sum(stamp.size for stamp in storage.listing(self.place).values())
        if (path := Path(self.place)).is_symlink() or path.is_file():
            return path.lstat().st_size
        walk = os.walk(self.place)
        files = (Path(top, name).lstat() for top, _, names in walk for name in names)
        return sum(file.st_size for file in files if with_shared or file.st_nlink == 1)

    def remove(self) -> None:
        path = Path(self.place)
        if storage.is_bucket(self.place):
            storage.clear(self.place)
        elif path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
