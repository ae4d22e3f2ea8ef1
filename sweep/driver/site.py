"""Putting the storage, the study and its prepared files within the nodes' reach."""

import json
import os
import uuid
from importlib import metadata
from pathlib import Path

from sweep.backend.resources import threads
from sweep.complaints import Complaint
from sweep.config.datasets import data_folder, datasets_among
from sweep.config.dependencies import IGNORE_FILE, dependencies
from sweep.config.source import Source
from sweep.driver.plan import CheckedSweep
from sweep.screen import say
from sweep.store import storage, uploads
from sweep.store.folder import SweepFolder
from sweep.store.journal import journal_id
from sweep.store.uploads import Parcel
from sweep.worker.job import Access, Site

_LARGE_BYTES = 5e8


class Logistics:
    def __init__(self, sweep: CheckedSweep, folder: SweepFolder, on_cluster: bool) -> None:
        self._sweep = sweep
        self._folder = folder
        self.storage = storage_of(sweep, folder)
        self.root = self.storage or str(folder.path)
        self._sends = on_cluster and self.storage is not None
        self.access = self._access() if on_cluster or self.storage else None
        self._study = self._parcel_of(sweep.source, "study")

    def site(self) -> Site:
        """For after `prepare`."""
        file, folder = self._sweep.file, self._folder.prepared
        files = [file for file in folder.rglob("*") if file.is_file()] if self._sends else []
        return Site(
            study=file.target,
            folder=self._study,
            prepared=self._send(folder, files, "prepared", folder),
            access=self.access,
            timeout=file.timeout,
            threads=threads(file.resources),
            data=self._data(),
        )

    def parcel_of_module(self, written: str | None, folder: Path) -> Parcel:
        """What the function `written`, as for --with, needs from `folder`."""
        return self._parcel_of(Source(json.dumps({"study": written}), "--with", folder), "measure")

    def _data(self) -> Parcel | None:
        declared = datasets_among(vars(self._sweep.study.module).values())
        files = [dataset.path for dataset in declared if dataset.path.is_file()]
        if not (files and self._sends):
            return None
        return self._send(data_folder(), files, "data", data_folder())

    def _parcel_of(self, source: Source, name: str) -> Parcel:
        if not self._sends:
            return Parcel(str(source.folder))
        own = dependencies(source)
        files = [file for file in own.files if not self._is_stored(file)]
        if (size := sum(file.stat().st_size for file in files)) > _LARGE_BYTES:
            advice = f"List what no trial needs in {IGNORE_FILE}."
            say(f"Sending {size / 1e9:.1f} GB of {own.root}. {advice}")
        return self._send(own.root, files, name, Path(os.path.normpath(source.folder)))

    def _is_stored(self, file: Path) -> bool:
        """The storage may lie in the user's folder, or that folder in the storage."""
        storage, path = Path(self.root).parents[1], file.resolve()
        if not path.is_relative_to(storage):
            return False
        return storage.joinpath(*path.relative_to(storage).parts[:2], "proof").is_dir()

    def _send(self, root: Path, files: list[Path], name: str, within: Path) -> Parcel:
        if not self._sends:
            return Parcel(str(within))
        return uploads.send(root, files, f"{self.root}/{name}", within)

    def _access(self) -> Access:
        proof = f"{self.root}/proof/{uuid.uuid4().hex}"
        try:
            storage.clear(f"{self.root}/proof")
            storage.touch(proof)
        except OSError as error:
            fix = (
                "Check that the bucket exists, and the AWS_… variables."
                if storage.is_bucket(self.root)
                else "Choose a folder that you can write to."
            )
            problem = f"this cannot be used: {str(error).replace(f'{self.root}/proof', '…')}. {fix}"
            raise self._sweep.source.refusal(Complaint(("storage",), problem)) from None
        credentials = storage.credentials() if storage.is_bucket(self.root) else {}
        return Access(proof, metadata.version("sweeplab"), credentials)


def storage_of(sweep: CheckedSweep, folder: SweepFolder) -> str | None:
    """Each journal has its own place, since a checkpoint belongs with the curves before it."""
    if (written := sweep.file.storage) is None:
        return None
    if not storage.is_bucket(written):
        written = str((sweep.source.folder / Path(written).expanduser()).resolve())
    return f"{written.rstrip('/')}/{folder.path.name}/{journal_id(folder.journal)[:8]}"
