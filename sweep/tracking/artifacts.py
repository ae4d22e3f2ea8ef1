"""A trial's files in MLflow: linked where that is on this disk, and otherwise uploaded."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlparse

from mlflow import MlflowClient
from mlflow.entities import RunInfo

from sweep.masking import Mask
from sweep.store.folder import TrialFolder
from sweep.store.state import Record
from sweep.study import InputError
from sweep.tracking import fields, location
from sweep.tracking.client import Errors

_TEXT_BYTES = 20_000_000
"""The most that is masked as text, which is room for any output.log."""
_LEFT_OUT = b"This file seems to hold a secret, so only the store has it."


class FilesLeftOut(InputError):
    """MLflow has taken everything else."""


class Uploads:
    """Files that cannot be stored must keep nothing else out."""

    def __init__(self) -> None:
        self.errors = Errors()

    def attempt(self, upload: Callable[[], object]) -> bool:
        if self.errors.are_too_slow:
            return False
        began = time.monotonic()
        try:
            upload()
        except Exception as error:
            left_out = FilesLeftOut(_without_files(error))
            left_out.__cause__ = error
            self.errors.add(left_out, began)
            return False
        return True


def _without_files(error: Exception) -> str:
    problem = f"{location.describe(error)}\nIt gets everything but the files."
    if not location.is_server():
        return problem
    return (
        f"{problem} If they go straight to a bucket, this machine needs that store's library "
        "(`pip install boto3` for S3) and its login. Or start the server with --serve-artifacts, "
        "and give the sweep a new name."
    )


def has_files(folder: TrialFolder, record: Record) -> bool:
    return any(_texts(folder, record)) or any(_files(folder, record))


def upload_files(
    client: MlflowClient, run: RunInfo, folder: TrialFolder, record: Record, mask: Mask
) -> None:
    is_linked = not location.is_server() and run.artifact_uri.startswith("file:")

    def upload(file: Path, place: Path) -> None:
        if is_linked:
            _link(file, Path(unquote(urlparse(run.artifact_uri).path), place, file.name))
        else:
            client.log_artifact(run.run_id, str(file), str(place) if place.parts else None)

    with TemporaryDirectory() as scratch:
        for own, place in _files(folder, record):
            upload(_without_secrets(own, Path(scratch), mask), place)
        for text, name in _texts(folder, record):
            (file := Path(scratch, name.name)).unlink(missing_ok=True)
            file.write_bytes(text.encode())
            upload(file, name.parent)


def _without_secrets(file: Path, scratch: Path, mask: Mask) -> Path:
    """`file`, a masked copy of a text, or a note in place of what masking would break."""
    with file.open("rb") as opened:
        content = opened.read(_TEXT_BYTES + 1)
        if len(content) <= _TEXT_BYTES and b"\0" not in content:
            name, hidden = file.name, mask.content(content)
            if hidden == content:
                return file
        else:
            # The store's own MLflow is as private as the file, and reading a large one takes long.
            rest = iter(partial(opened.read, _TEXT_BYTES), b"") if location.chosen_uri() else ()
            parts = (last[-4096:] + part for last, part in pairwise(chain([b"", content], rest)))
            if not any(map(mask.is_in, parts)):
                return file
            name, hidden = f"{file.name}.left-out.txt", _LEFT_OUT
    (copy := scratch / name).unlink(missing_ok=True)
    copy.write_bytes(hidden)
    return copy


def _texts(folder: TrialFolder, record: Record) -> Iterator[tuple[str, Path]]:
    if len(exact := fields.exact_record(record)) > fields.MAX_VALUE:
        yield exact, Path(fields.RECORD_FILE)
    if record.traceback:
        text = f"{record.error}\n\n{record.traceback}".encode(errors="replace").decode()
        yield text, _own_place(folder) / "traceback.txt"


def _files(folder: TrialFolder, record: Record) -> Iterator[tuple[Path, Path]]:
    """Each with the folder that it has among the artifacts."""
    if folder.output.exists() and folder.output.stat().st_size:
        yield folder.output, _own_place(folder)
    # Those of a pending trial are not final, and an interrupt should be quick.
    for file in sorted(folder.files.rglob("*")) if record.status != "pending" else ():
        if file.is_file():  # unlike a broken link, which would fail every upload
            yield file, file.parent.relative_to(folder.files)


def _own_place(folder: TrialFolder) -> Path:
    has_clash = any((folder.files / name).exists() for name in ("output.log", "traceback.txt"))
    return Path("sweep" if has_clash else "")


def _link(file: Path, artifact: Path) -> None:
    """A hard link, since MLflow's UI refuses a symbolic one that leads out of its folder."""
    artifact.parent.mkdir(parents=True, exist_ok=True)
    artifact.unlink(missing_ok=True)
    try:
        artifact.hardlink_to(file.resolve())
    except OSError:  # on another disk
        shutil.copyfile(file, artifact)
