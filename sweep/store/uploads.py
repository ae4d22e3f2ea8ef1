"""Folders that the driver sends to the nodes through the storage. A node fetches each once."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sweep.store import storage
from sweep.values import digest

_WHOLE = "whole"


@dataclass(frozen=True)
class Upload:
    place: str
    within: str = "."
    """The folder that matters, if the upload also holds its neighbours."""
    programs: tuple[str, ...] = ()
    """The files to make executable, which a bucket does not record."""

    def open(self, cache: Path) -> Path:
        """The folder on this node."""
        if not storage.is_bucket(self.place):
            return Path(self.place, self.within)
        parent, _, version = self.place.rpartition("/")
        copy = cache / digest(parent)[:16] / version
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(copy.parent.with_suffix(".lock")):
            if not copy.exists():
                storage.patiently(lambda: self._download(copy))
        return copy / self.within

    def _download(self, copy: Path) -> None:
        partial = copy.with_suffix(".partial")
        shutil.rmtree(copy.parent, ignore_errors=True)  # earlier versions, which may be large
        (partial / self.within).mkdir(parents=True)
        storage.transfer_each(
            lambda name: storage.download(f"{self.place}/{name}", partial / name),
            [name for name in storage.listing(self.place) if ".." not in name.split("/")],
        )
        for name in self.programs:
            (partial / name).chmod(0o755)
        partial.rename(copy)


def send(files: Mapping[str, Path], parent: str, within: str = ".") -> Upload:
    """Put `files`, under these names, in place of what `parent` holds, unless they are there."""
    named = dict(sorted(files.items()))
    programs = tuple(name for name, file in named.items() if os.access(file, os.X_OK))
    content = hashlib.sha256(repr(programs).encode())
    for name, file in named.items():
        with file.open("rb") as opened:
            content.update(os.fsencode(name) + hashlib.file_digest(opened, "sha256").digest())
    version = content.hexdigest()[:16]
    upload = Upload(f"{parent}/{version}", within, programs)
    if not storage.exists(mark := f"{upload.place}.{_WHOLE}"):
        storage.clear(parent)
        storage.transfer_each(
            lambda name: storage.upload(named[name], f"{upload.place}/{name}"), named
        )
        if not storage.is_bucket(parent):
            Path(upload.place, upload.within).mkdir(parents=True, exist_ok=True)
            for name in programs:
                Path(upload.place, name).chmod(0o755)
        storage.touch(mark)
    return upload
