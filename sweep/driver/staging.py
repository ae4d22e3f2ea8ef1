"""Putting the storage, the study and its prepared files within the nodes' reach."""

import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.validation import Complaint
from sweep.backend.resources import threads
from sweep.config.datasets import data_folder, datasets_among
from sweep.config.dependencies import IGNORE_FILE, dependencies
from sweep.config.source import Source
from sweep.driver.code import Code
from sweep.driver.plan import CheckedSweep
from sweep.screen import say
from sweep.store import storage, uploads
from sweep.store.folder import SweepFolder
from sweep.store.journal import journal_id
from sweep.store.uploads import Upload
from sweep.tracking import OWN_SETTINGS
from sweep.worker import gpu, version
from sweep.worker.environment import with_absolute_paths
from sweep.worker.job import Access, Site
from sweep.worker.template import libraries_of

_LARGE_BYTES = 5e8
_HEARTBEATS_A_SECOND = 100  # of all workers together, since Tune takes one at a time


class Staging:
    site: Site

    def __init__(
        self, sweep: CheckedSweep, code: Code, folder: SweepFolder, on_cluster: bool
    ) -> None:
        self._sweep, self._code, self._folder = sweep, code, folder
        self.on_cluster = on_cluster
        self.root = (chosen := storage_of(sweep, folder)) or str(folder.path)
        self._sends = on_cluster and chosen is not None
        self.access = self._access() if on_cluster or chosen else None
        self._study = self._upload_of(sweep.source, "study")
        wanted = sweep.file.resources.gpu
        self.gpu_check = None if sweep.file.command else gpu.check_for(wanted, code.files)

    @contextmanager
    def staged(self, slots: int) -> Iterator[None]:
        """For after `prepare`. It makes `site`."""
        file, code, prepared = self._sweep.file, self._code, self._folder.prepared
        snapshot = code.snapshot.folder
        files = [file for file in prepared.rglob("*") if file.is_file()] if self._sends else []
        shutil.rmtree(self._folder.snapshot, ignore_errors=True)  # that of a killed run
        if self.on_cluster and not self._sends:
            snapshot = shutil.copytree(snapshot, self._folder.snapshot)
        self.site = Site(
            study=file.target,
            folder=self._study,
            prepared=self._send(prepared, files, "prepared", prepared),
            access=self.access,
            timeout=file.timeout,
            threads=threads(file.resources),
            data=self._data(),
            snapshot=None if self._sends else str(snapshot),
            libraries=() if file.command else libraries_of(code.files, code.snapshot.files()),
            environment=None if self.on_cluster else _users_own(self._sweep.environment),
            import_path=() if self.on_cluster else tuple(map(os.path.abspath, sys.path)),
            names=tuple(file.metric_names),
            patterns=file.metrics,
            gpu_check=self.gpu_check,
            heartbeat=max(0.5, min(slots / _HEARTBEATS_A_SECOND, 10)),
        )
        try:
            yield
        finally:
            shutil.rmtree(self._folder.snapshot, ignore_errors=True)

    def upload_of_module(self, written: str | None, folder: Path) -> Upload:
        """What the function `written`, as for --with, needs from `folder`."""
        return self._upload_of(Source(json.dumps({"study": written}), "--with", folder), "measure")

    def _data(self) -> Upload | None:
        declared = datasets_among(vars(self._sweep.study.module).values())
        files = [dataset.path for dataset in declared if dataset.path.is_file()]
        if not (files and self._sends):
            return None
        return self._send(data_folder(), files, "data", data_folder())

    def _upload_of(self, source: Source, name: str) -> Upload:
        if not self._sends:
            return Upload(str(source.folder))
        own = dependencies(source)
        files = [file for file in own.files if not self._is_stored(file)]
        if (size := sum(file.stat().st_size for file in files)) > _LARGE_BYTES:
            advice = f"List what no trial needs in {IGNORE_FILE}."
            say(f"Sending {size / 1e9:.1f} GB of {own.root}. {advice}")
        return self._send(own.root, files, name, Path(os.path.normpath(source.folder)))

    def _is_stored(self, file: Path) -> bool:
        """The storage may lie in the user's folder, or that folder in the storage."""
        top, path = Path(self.root).parents[1], file.resolve()
        if not path.is_relative_to(top):
            return False
        return top.joinpath(*path.relative_to(top).parts[:2], "proof").is_dir()

    def _send(self, root: Path, files: list[Path], name: str, within: Path) -> Upload:
        if not self._sends:
            return Upload(str(within))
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
        return Access(proof, version.installed() if self.on_cluster else None, credentials)


def _users_own(environment: dict[str, str]) -> dict[str, str]:
    variables = with_absolute_paths(environment)
    return {name: value for name, value in variables.items() if OWN_SETTINGS.get(name) != value}


def storage_of(sweep: CheckedSweep, folder: SweepFolder) -> str | None:
    """Each journal has its own place, since a checkpoint belongs with the curves before it."""
    if (written := sweep.file.storage) is None:
        return None
    if not storage.is_bucket(written):
        written = str((sweep.source.folder / Path(written).expanduser()).resolve())
    return f"{written.rstrip('/')}/{folder.path.name}/{journal_id(folder.journal)[:8]}"
