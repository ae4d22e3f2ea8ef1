"""Files by their place: an absolute path, or an s3:// URI."""

import functools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sweep.study import InputError

_S3 = "s3://"
_CHUNK = 8 << 20
_AT_ONCE = 8
_PATIENCE_SECONDS = 600
_T = TypeVar("_T")


class StorageError(OSError):
    pass


class Stamp(NamedTuple):
    """Changes when a file does."""

    size: int
    modified: int


def check_storage(text: str) -> str:
    if re.match(r"\w+://[^/]*@|\w+://[^/]*:.*@|\w+://.*\?", text):
        raise InputError(
            "the sweep file is stored and shown, so it must hold no credentials or options. "
            "Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead."
        )
    if not text.strip() or ("://" in text and not re.fullmatch(r"s3://[\w.-]+(/.*)?", text)):
        raise InputError("this must be a folder that all nodes share, or s3://BUCKET/PREFIX.")
    return text


def is_bucket(place: str) -> bool:
    return place.startswith(_S3)


def listing(folder: str) -> dict[str, Stamp]:
    """The files below `folder`, by their relative paths."""
    from pyarrow.fs import FileSelector

    with _opened(folder) as (system, path):
        found = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
    return {f.path[len(path) + 1 :]: Stamp(f.size, f.mtime_ns) for f in found if f.is_file}


def local_listing(folder: Path) -> dict[str, Stamp]:
    stamps = {}
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a running trial may remove it meanwhile
            if file.is_file():
                status = file.stat()
                stamps[str(file.relative_to(folder))] = Stamp(status.st_size, status.st_mtime_ns)
    return stamps


def exists(file: str) -> bool:
    with _opened(file) as (system, path):
        return bool(system.get_file_info(path).is_file)


def upload(source: Path, file: str) -> None:
    with source.open("rb") as content, _writing(file) as target:
        shutil.copyfileobj(content, target, _CHUNK)


def touch(file: str) -> None:
    with _writing(file):
        pass


def download(file: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        _opened(file) as (system, path),
        system.open_input_stream(path, compression=None) as content,
        target.open("wb") as output,
    ):
        shutil.copyfileobj(content, output, _CHUNK)


def delete(file: str) -> None:
    with suppress(FileNotFoundError), _opened(file) as (system, path):
        system.delete_file(path)


def clear(folder: str) -> None:
    with suppress(FileNotFoundError), _opened(folder) as (system, path):
        system.delete_dir(path)


def transfer_each(transfer: Callable[[str], object], names: Iterable[str]) -> None:
    """Several at once, since a small file's time is all in the round trip."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(transfer, names))


def patiently(action: Callable[[], _T]) -> _T:
    """Repeat `action` through an outage of the bucket."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except StorageError:
            if time.monotonic() > deadline:
                raise
            time.sleep(5)


def credentials() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in _SETTINGS}


_SETTINGS = {
    f"AWS_{name}"
    for name in (
        *("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION", "DEFAULT_REGION"),
        *("ENDPOINT_URL", "ENDPOINT_URL_S3", "EC2_METADATA_DISABLED"),
    )
}


@contextmanager
def _writing(file: str) -> Iterator[Any]:
    with _opened(file) as (system, path):
        if not is_bucket(file):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        with system.open_output_stream(path, compression=None) as target:
            yield target


@contextmanager
def _opened(place: str) -> Iterator[tuple[Any, str]]:
    from pyarrow.fs import LocalFileSystem

    path = place.removeprefix(_S3)
    try:
        system = _s3(path.partition("/")[0], **credentials()) if is_bucket(place) else None
        yield system or LocalFileSystem(), path
    except OSError as error:
        if error.errno or not is_bucket(place):  # about a local file, or one that is not there
            raise
        raise StorageError(f"{place}: {_cause(error)}") from None


@functools.cache
def _s3(bucket: str, **settings: str) -> Any:
    from pyarrow import fs

    endpoint = settings.get("AWS_ENDPOINT_URL_S3") or settings.get("AWS_ENDPOINT_URL")
    region = settings.get("AWS_REGION") or settings.get("AWS_DEFAULT_REGION")
    if endpoint:  # not Amazon's, so its library has no reason to ask EC2 for a region or a role
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    region = region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket))
    return fs.S3FileSystem(endpoint_override=endpoint, region=region, request_timeout=60)


def _cause(error: OSError) -> str:
    """What follows the key and the bucket in Arrow's message."""
    return str(error).rpartition("AWS Error ")[2].strip().rstrip(".")
