"""What the `corpus` parameter names: `protoroles`, `synthetic`, `auto` or a file."""

import functools
import hashlib
import json
import os
from pathlib import Path

from agents.data.events import Event
from agents.data.protoroles import PROTOROLES, parse_corpus
from agents.data.synthetic import generate_events
from analysis import read_file
from sweep.study import DataInfo, InputError, checksum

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
    content = PROTOROLES.read() if name == "protoroles" else read_file(_path(name))
    return parse_corpus(content, str(_path(name)))


def describe(name: str) -> DataInfo:
    if name == "synthetic":
        return _describe_generated()
    path = _path(name)
    if name == "protoroles" and not (path.is_file() and checksum(path) == PROTOROLES.sha256):
        PROTOROLES.read()  # This raises the error that names the cause and the fix.
    return DataInfo(checksum(path))


@functools.cache
def _describe_generated() -> DataInfo:
    return DataInfo(hashlib.sha256(json.dumps(generate_events()).encode()).hexdigest(), _GENERATED)


def _path(name: str) -> Path:
    # Path.expanduser raises an error for `~nobody`.
    return PROTOROLES.path if name == "protoroles" else Path(os.path.expanduser(name))  # noqa: PTH111
