"""What the `corpus` parameter names: `protoroles`, `synthetic`, `auto` or a file."""

import functools
import hashlib
import json
import os
from pathlib import Path

from agents.data.archive import LIMIT
from agents.data.events import Event
from agents.data.protoroles import PROTOROLES, parse_corpus
from agents.data.synthetic import generate_events
from sweep.study import DataInfo, InputError

_GENERATED = (
    "These runs use generated data, not the proto-role corpus, so they say nothing about the "
    "paper's question. `sweep data fetch protoroles` downloads the real corpus."
)


def settle(name: str) -> str:
    """`name`, with `auto` replaced by the corpus that this machine has."""
    if name == "auto":
        return "protoroles" if PROTOROLES.path.exists() else "synthetic"
    # Unlike Path.is_file, this is also false for a name that is too long or not permitted.
    if name not in ("protoroles", "synthetic") and not os.path.isfile(_path(name)):  # noqa: PTH113
        raise InputError(
            f"corpus: there is no file {name!r}. Write protoroles, synthetic, auto, or the path "
            "of a corpus file, starting from the sweep file's folder."
        )
    return name


def read(name: str) -> list[Event]:
    if name == "synthetic":
        return generate_events()
    return parse_corpus(_content(name), str(_path(name)))


def describe(name: str) -> DataInfo:
    if name == "synthetic":
        return _describe_generated()
    path = _path(name).absolute()
    try:
        status = path.stat()
    except OSError:
        return _describe_file(name)  # Reading it gives the cause and the fix.
    return _describe_version(name, (path, status.st_size, status.st_mtime_ns))


@functools.cache
def _describe_generated() -> DataInfo:
    return DataInfo(hashlib.sha256(json.dumps(generate_events()).encode()).hexdigest(), _GENERATED)


@functools.cache
def _describe_version(name: str, version: tuple[Path, int, int]) -> DataInfo:
    """`version` is there as the cache's key: a plan asks once for each of its trials."""
    return _describe_file(name)


def _describe_file(name: str) -> DataInfo:
    return DataInfo(hashlib.sha256(_content(name)).hexdigest())


def _path(name: str) -> Path:
    # Path.expanduser raises an error for `~nobody`.
    return PROTOROLES.path if name == "protoroles" else Path(os.path.expanduser(name))  # noqa: PTH111


def _content(name: str) -> bytes:
    if name == "protoroles":
        return PROTOROLES.read()
    try:
        if _path(name).stat().st_size > LIMIT:
            raise InputError(f"{name}: a corpus may have at most 500 MB. Use a part of it.")
        return _path(name).read_bytes()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Set corpus to a readable file.") from None
