"""What a study sees of the product. Importing it loads no other library."""

import functools
import hashlib
import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from sweep.imports import product_imports

with product_imports():
    from analysis.errors import InputError

__all__ = ["DataInfo", "Dataset", "Datasets", "InputError", "Trial", "checksum", "load_class"]


class Trial(Protocol):
    """The second argument of a study's `train` and `measure`."""

    @property
    def seed(self) -> int:
        """The seed of this trial's draw, below 2**31."""

    @property
    def device(self) -> str:
        """`"cuda"` if the trial has a share of a GPU, else `"cpu"`."""

    @property
    def dir(self) -> Path:
        """A folder whose files outlive an interruption and are kept with the run."""

    @property
    def prepared(self) -> Path:
        """The folder that the study's `prepare` filled."""

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        """Add a point to each named curve. The first value for a name and step wins."""

    def save(self, state: Any) -> None:
        """Replace the checkpoint, atomically.

        `state` is nested dicts, lists, tuples, scalars, bytes, arrays and tensors.
        """

    def restore(self) -> Any:
        """The last saved state, with its tensors on the CPU, or None."""


@dataclass(frozen=True)
class DataInfo:
    """What a study's `describe_data(params)` says of the data that a trial reads."""

    checksum: str
    """Recorded with each run, so that a change of data is noticed."""
    note: str | None = None
    """A note for the screen and the report, such as that the data are generated."""


def checksum(path: str | Path) -> str:
    """A file's SHA-256, for `DataInfo`. It is read again only when its size or time changes."""
    try:
        status = Path(path).stat()
        return _checksum(Path(path).absolute(), status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give a readable file.") from None


@functools.cache
def _checksum(path: Path, _size: int, _time: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_class(reference: str) -> type:
    """The class named `file.py:Class` or `package.module:Class`, from the working folder.

    List the parameters that name one in the study's `CLASS_PARAMS`.
    """
    where, _, name = reference.rpartition(":")
    if not (where and name.isidentifier()):
        raise InputError(f"{reference}: write a class as file.py:Class or package.module:Class.")
    file = Path(where).expanduser().absolute() if where.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"there is no file {file}. Paths start from the sweep file's folder.")
    sys.path.insert(0, folder := str(file.parent if file else Path.cwd()))
    try:
        module = _module(file, file.read_bytes()) if file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)
        ]
        cause = f"{type(error).__name__}: {error}" + "".join(f" (line {n})" for n in lines[-1:])
        raise InputError(f"`{where}` does not import: {cause}") from error
    finally:
        sys.path.remove(folder)
    if not isinstance(found := getattr(module, name, None), type):
        raise InputError(f"`{where}` has no class `{name}`.")
    return found


@functools.cache
def _module(file: Path, source: bytes) -> ModuleType:
    """Run once for each content, under a name that no other file has."""
    name = f"_class_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, before = str(file), set(sys.modules)
    try:
        exec(compile(source, file, "exec"), vars(module))
    finally:  # A class in another folder may have neighbours of the same names.
        for new in set(sys.modules) - before:
            top = file.parent / new.partition(".")[0]
            origin = Path(getattr(sys.modules[new], "__file__", None) or top.parent)
            if origin == top.with_suffix(".py") or top in origin.parents:
                del sys.modules[new]
    return module


@dataclass(frozen=True)
class Dataset:
    """A file that `sweep data fetch NAME` downloads into `SWEEP_DATA`."""

    name: str
    filename: str
    url: str
    sha256: str
    credit: str = ""

    @property
    def path(self) -> Path:
        """Where the file is, or will be once it is fetched."""
        return _data_folder() / self.filename

    def read(self) -> bytes:
        """The file's content, checked against `sha256`."""
        fetch = f"sweep data fetch {self.name}"
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{self.path}: {error.strerror}. Run `{fetch}`, "
                "or set SWEEP_DATA to the folder that holds the file."
            ) from None
        found = hashlib.sha256(content).hexdigest()
        if found != self.sha256:
            raise InputError(
                f"{self.path}: its checksum is {found[:12]}, not {self.sha256[:12]}, so it is "
                f"truncated or another file. Run `{fetch}` to get a good copy."
            )
        return content


@dataclass(frozen=True)
class Datasets:
    """Several files that one `sweep data fetch NAME` downloads. Each has the same `name`."""

    name: str
    files: tuple[Dataset, ...]
    credit: str = ""


def _data_folder() -> Path:
    if chosen := os.environ.get("SWEEP_DATA"):
        return Path(chosen).expanduser().absolute()
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or usual).expanduser() / "sweeplab"
