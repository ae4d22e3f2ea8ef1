"""Putting the storage, the project and its prepared files within the workers' reach."""

import json
import os
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from analysis.validation import Complaint
from sweep.backend.resources import threads
from sweep.code.archive import secrets_in
from sweep.code.function import TEXT
from sweep.code.project import Project, copy_project, import_roots, make_shared, repository
from sweep.code.sources import version_of
from sweep.code.version import Versions
from sweep.code.work_folder import close_abandoned
from sweep.config.datasets import data_folder, datasets_among
from sweep.config.dependencies import IGNORE_FILE, Ignored, dependencies
from sweep.config.secrets import named_variables
from sweep.config.source import Source
from sweep.driver.plan import CheckedSweep
from sweep.imports import PRODUCT, is_the_products
from sweep.masking import Mask
from sweep.screen import say
from sweep.startup.sweep_files import is_installed
from sweep.store import storage, uploads
from sweep.store.folder import SweepFolder, make_private
from sweep.store.journal import Journal
from sweep.store.owner import claim
from sweep.store.trial_files import WORK, TrialFiles
from sweep.store.uploads import Upload
from sweep.study import InputError
from sweep.tracking import OWN_SETTINGS, location
from sweep.worker import gpu, version
from sweep.worker.environment import with_absolute_paths
from sweep.worker.job import Access, Site
from sweep.worker.template import libraries_of

_LARGE_BYTES = 5e8
_FUNCTION = "function"
_HEARTBEATS_A_SECOND = 100  # of all workers together, since Tune takes one at a time


class Staging:
    """Making one copies the project. Then it is `open`ed, `stage`d after `prepare`, and closed."""

    site: Site

    def __init__(
        self,
        sweep: CheckedSweep,
        journal: Journal,
        scratch: Path,
        on_cluster: bool = False,
        is_versioned: bool = True,
    ) -> None:
        self.sweep, self.journal, self.on_cluster = sweep, journal, on_cluster
        self._folder, self._scratch, self._is_versioned = journal.folder, scratch, is_versioned
        self.storage = _storage_of(sweep, f"{self._folder.path.name}/{claim(self._folder)[:8]}")
        self._passed_on = named_variables(sweep.source, sweep.file)
        self.root = self.storage or str(self._folder.path)
        self.access: Access | None = None
        self._sends = on_cluster and self.storage is not None
        self.files = {path.resolve() for path in sweep.study.files() | sweep.class_files}
        """The study's own, as far as reading them can tell."""
        self._texts, self._function = {*self.files}, sweep.study.function
        if self._function:
            (text := scratch / TEXT).write_bytes(self._function.text().encode())
            self._texts.add(text)
        wanted = sweep.file.resources.gpu
        self.gpu_check = None if sweep.file.command else gpu.check_for(wanted, self._texts)
        self.project, self._package = _project(sweep, scratch), _package(sweep)
        is_bundled = any(map(is_the_products, sweep.study.files())) and bool(self._package)
        self.copy_project()
        known = secrets_in(self.project, Mask(sweep.source.data, environment={}))
        self._mask_for_nodes = Mask(sweep.source.data, known, environment={})
        self.mask = self._mask_for_nodes.within(os.environ)
        own, sweep_file = sweep.study.version(), Path(sweep.source.label).name
        parts = {self._package: own} if self._package else {}
        parts |= {f"<{n}>": v for n, v in self._function.versions.items()} if self._function else {}
        self.versions = Versions(
            self.project, self._folder, journal.state, own, parts, is_bundled, sweep_file
        )

    def copy_project(self) -> None:
        """Again after `prepare`, which may have written there."""
        own = [SweepFolder.named(self.sweep.file.name).path, Path(self.root)]
        copy_project(self.project, Ignored(self.project.folder).is_no_part, own)

    def open(self) -> None:
        self.access = self._access() if self.on_cluster or self.storage else None

    def stage(self, slots: int) -> None:
        """It makes `site`."""
        file, prepared = self.sweep.file, self._folder.prepared
        files = [file for file in prepared.rglob("*") if file.is_file()] if self._sends else []
        project: Project | Upload = self.project
        if self._sends:
            project = self._upload_of(self.sweep.source, "study")
        elif self.on_cluster:
            project = self.project.copied_to(self._folder.snapshot)
        self.site = Site(
            study=file.target,
            project=project,
            prepared=self._send(prepared, files, "prepared"),
            access=self.access,
            timeout=file.timeout,
            threads=threads(file.resources),
            data=self._data(),
            function=self._sent_function(),
            shared=tuple(file.shared),
            package=self._package,
            is_versioned=self._is_versioned,
            libraries=() if file.command else libraries_of(self._texts, self.project.modules()),
            environment=None if self.on_cluster else _users_own(self.sweep.environment),
            passed_on=self._passed_on | (location.for_nodes() if self.on_cluster else {}),
            mask=self._mask_for_nodes,
            registry=location.registry(self._folder, self.project.folder, self.on_cluster),
            import_path=() if self.on_cluster else tuple(map(os.path.abspath, sys.path)),
            names=tuple(file.metric_names),
            patterns=file.metrics,
            config=file.config,
            results=tuple(file.results),
            gpu_check=self.gpu_check,
            heartbeat=max(0.5, min(slots / _HEARTBEATS_A_SECOND, 10)),
        )

    def close(self) -> None:
        """Clear what this command's attempts, or those of one that was killed, have left."""
        shutil.rmtree(self._folder.snapshot, ignore_errors=True)
        if self._function and self._sends:  # since it may hold secrets
            with suppress(OSError):
                storage.clear(f"{self.root}/{_FUNCTION}")
        for root in {self.root, str(self._folder.path)}:
            for key in {path.stem for path in Path(root, WORK).glob("*")}:
                files = TrialFiles(root, key, self._folder.copies)
                close_abandoned(files.folder, files.work)

    def upload_of_module(self, written: str | None, folder: Path) -> Upload:
        """What the function `written`, as for --with, needs from `folder`."""
        source = Source(json.dumps({"study": written}), "--with", folder)
        return self._upload_of(source, "measure") if self._sends else Upload(str(folder))

    def _sent_function(self) -> Upload | None:
        """Once for all trials, and kept no longer than they run."""
        if not self._function:
            return None
        is_shared = self.on_cluster and not self._sends
        make_private(folder := (self._folder.snapshot if is_shared else self._scratch) / _FUNCTION)
        return self._send(folder, [self._function.save(folder)], _FUNCTION)

    def _data(self) -> Upload | None:
        declared = datasets_among(vars(self.sweep.study.module).values())
        files = [dataset.path for dataset in declared if dataset.path.is_file()]
        return self._send(data_folder(), files, "data") if files and self._sends else None

    def _upload_of(self, source: Source, name: str) -> Upload:
        own = dependencies(source, self.files if source is self.sweep.source else None)
        if own.withheld:
            say(own.note)
        files = {
            os.path.relpath(file, own.root): self._as_copied(file)
            for file in own.files
            if not self._is_stored(file)
        }
        if (size := sum(file.stat().st_size for file in files.values())) > _LARGE_BYTES:
            advice = f"List what no trial needs in {IGNORE_FILE}."
            say(f"Sending {size / 1e9:.1f} GB of {own.root}. {advice}")
        return uploads.send(files, f"{self.root}/{name}", os.path.relpath(source.folder, own.root))

    def _as_copied(self, file: Path) -> Path:
        copy = self.project.frozen(self.project.name_of(file.resolve()))
        return copy if copy.is_file() else file

    def _is_stored(self, file: Path) -> bool:
        """The storage may lie in the user's folder, or that folder in the storage."""
        top, path = Path(self.root).parents[1], file.resolve()
        if not path.is_relative_to(top):
            return False
        return top.joinpath(*path.relative_to(top).parts[:2], "proof").is_dir()

    def _send(self, folder: Path, files: list[Path], name: str) -> Upload:
        if not self._sends:
            return Upload(str(folder))
        return uploads.send({str(f.relative_to(folder)): f for f in files}, f"{self.root}/{name}")

    def _access(self) -> Access:
        proof = f"{self.root}/proof/{uuid.uuid4().hex}"
        try:
            if not storage.is_bucket(self.root):
                Path(self.root).parent.mkdir(parents=True, exist_ok=True)  # open to colleagues
                make_private(Path(self.root))
            storage.clear(f"{self.root}/proof")
            storage.touch(proof)
        except OSError as error:
            fix = (
                "Check that the bucket exists, and the AWS_… variables."
                if storage.is_bucket(self.root)
                else "Choose a folder that you can write to."
            )
            problem = f"this cannot be used: {str(error).replace(f'{self.root}/proof', '…')}. {fix}"
            raise self.sweep.source.refusal(Complaint(("storage",), problem)) from None
        credentials = storage.credentials() if storage.is_bucket(self.root) else {}
        return Access(proof, version.installed() if self.on_cluster else None, credentials)


def _project(sweep: CheckedSweep, scratch: Path) -> Project:
    folder = sweep.source.folder.resolve()
    root = repository(folder)
    try:
        shared = make_shared(folder, sweep.file.shared)
    except InputError as error:
        raise sweep.source.refusal(Complaint(("shared",), str(error))) from None
    imported = tuple(path for path in import_roots() if not path.is_relative_to(root))
    return Project(root, folder, scratch / "copy", shared, imported)


def _package(sweep: CheckedSweep) -> str | None:
    """The name, among a trial's files, of a study that runs where it is installed.

    That of a bundled one changes with sweeplab itself, so that an upgrade is no change to it.
    """
    module = sweep.study.module
    file, top = getattr(module, "__file__", None), module.__name__.partition(".")[0]
    if not file or str(sweep.file.study).rpartition(":")[0].endswith(".py"):
        return None
    if is_the_products(Path(file)):
        rest = (path for name in ("sweep", "analysis") for path in (PRODUCT / name).rglob("*.py"))
        edition = version.installed() if is_installed(file) else version_of(rest)
        return f"<the package {top}@sweeplab {edition}>"
    return f"<the package {top}>" if is_installed(file) else None


def _users_own(environment: dict[str, str]) -> dict[str, str]:
    variables = with_absolute_paths(environment)
    return {name: value for name, value in variables.items() if OWN_SETTINGS.get(name) != value}


def _storage_of(sweep: CheckedSweep, own: str) -> str | None:
    """Each store has its own place, since a checkpoint belongs with the curves before it."""
    if (written := sweep.file.storage) is None:
        return None
    if not storage.is_bucket(written):
        written = str((sweep.source.folder / Path(written).expanduser()).resolve())
    return f"{written.rstrip('/')}/{own}"
