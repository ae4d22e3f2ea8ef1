"""A trial's folder, wherever it is kept. A folder in a bucket is used through a local copy."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from sweep.store import storage
from sweep.store.folder import SweepFolder, TrialFolder

WORK = "work"


class TrialFiles:
    """`root` is the place of the sweep's trials, and `copies` a local folder to work in."""

    def __init__(self, root: str, key: str, copies: Path) -> None:
        self.is_remote = storage.is_bucket(root)
        self.place = f"{root}/trials/{key}"
        self.folder = TrialFolder(copies / key if self.is_remote else Path(self.place))
        self.work = (copies if self.is_remote else Path(root)) / WORK / key
        """Where an attempt has its copy of the project."""
        self.files_place = f"{self.place}/{self.folder.files.name}"
        self._kept: dict[str, storage.Stamp] = {}

    @classmethod
    def of(cls, sweep: SweepFolder, storage: str | None, key: str) -> "TrialFiles":
        """For the driver. `storage` is what the journal has for the trial."""
        return cls(storage or str(sweep.path), key, sweep.copies)

    def has_checkpoint(self) -> bool:
        if self.is_remote:
            return storage.exists(f"{self.place}/{self.folder.checkpoint.name}")
        return self.folder.checkpoint.exists()

    def fetch(self, *, checkpoint: bool = False) -> TrialFolder:
        """Make the local folder equal to what is kept."""
        if self.is_remote:
            wanted, here = storage.listing(self.place), storage.local_listing(self.folder.path)
            if not checkpoint:
                wanted.pop(self.folder.checkpoint.name, None)
            for name in here.keys() - wanted.keys():
                (self.folder.path / name).unlink()
            for name, stamp in wanted.items():
                if here.get(name) != stamp and ".." not in name.split("/"):
                    storage.download(f"{self.place}/{name}", self.folder.path / name)
                    os.utime(self.folder.path / name, ns=(stamp.modified, stamp.modified))
            self._kept = storage.local_listing(self.folder.path)
        return self.folder

    def fetch_output(self) -> Path:
        """The log alone, which may not exist."""
        output = self.folder.output
        if self.is_remote and storage.exists(kept := f"{self.place}/{output.name}"):
            storage.download(kept, output)
        return output

    def keep(self) -> None:
        """Send what has changed. The checkpoint goes last, since it may rely on the files."""
        if not self.is_remote:
            return
        here = storage.local_listing(self.folder.path)
        for name in sorted(here, key=lambda name: name == self.folder.checkpoint.name):
            is_partial = name.startswith(".") and name.endswith(".partial")
            if self._kept.get(name) != here[name] and not is_partial:
                with suppress(FileNotFoundError):  # the trial has removed it since
                    storage.upload(self.folder.path / name, f"{self.place}/{name}")
                    self._kept[name] = here[name]
        for name in self._kept.keys() - here.keys():
            storage.delete(f"{self.place}/{name}")
            del self._kept[name]

    def discard(self) -> None:
        """Remove the local copy, and nothing that is kept."""
        if self.is_remote:
            shutil.rmtree(self.folder.path, ignore_errors=True)
            self._kept = {}
