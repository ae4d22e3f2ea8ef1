"""The user's files that a sweep may need: all, for another machine, and its code, to freeze."""

import json
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import metadata
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from analysis import decode
from sweep.config import registry
from sweep.config.source import Source
from sweep.startup.sitecustomize import CONFIGURATION
from sweep.store.folder import home
from sweep.store.snapshot import MAX_BYTES
from sweep.values import texts_in

IGNORE_FILE = ".sweepignore"
_NAMES_NO_FILE = ("name", "notes", "analysis", "storage")
_GENERATED = ("__pycache__", "node_modules", "mlruns", "wandb")
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_OF_A_STORE = "sweeps/*/journal.jsonl"
_MAX_ENTRIES = 20_000
_MAX_CONFIGURATION_FILES, _MAX_CONFIGURATION_BYTES = 200, 20 << 20


@dataclass(frozen=True)
class Dependencies:
    root: Path
    """The sweep file's folder, or one above it if the file's paths lead there."""
    files: list[Path]


def dependencies(source: Source) -> Dependencies:
    """The sweep file's folder, and what the file's relative paths name.

    A bundled sweep has no folder of its own, so only the second applies.
    """
    folder = Path(os.path.normpath(source.folder))
    starts = {folder} if Path(source.label).is_file() else set()
    for path in _named_paths(source.data, folder):
        starts.add(path.parent if path.suffix == ".py" else path)  # it may import its neighbours
    ignored = _Ignored(folder)
    wanted = [start for start in sorted(starts) if not ignored.lies_within(start)]
    files = {file for start in wanted for file in _walk(start, ignored, set())}
    return Dependencies(Path(os.path.commonpath([folder, *files])), sorted(files))


def code_files(source: Source, named: list[Path], repository: Path | None) -> set[Path]:
    """The code and small configuration files that a trial could reach, with no link in a path."""
    folder = source.folder.resolve()
    roots = [folder] if Path(source.label).is_file() or ":" in str(source.data.get("study")) else []
    roots += [repository] if roots and repository and repository != Path.home() else []
    roots += [path.parent for path in named if path.suffix not in CONFIGURATION]
    roots += _import_roots(str(source.data.get("study")))
    ignored, seen = _Ignored(folder), set[Path]()
    files = {file for root in roots for file in _code_below(root.resolve(), ignored, seen)}
    files |= {p for p in named if p.stat().st_size <= MAX_BYTES and not ignored.lies_within(p)}
    return files - {Path(source.label).resolve()}  # the plan keeps that


def _import_roots(study: str) -> Iterator[Path]:
    """PYTHONPATH, projects installed with `pip install -e`, and the study's own package."""
    yield from map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    for distribution in metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable") and distribution.name != "sweeplab":
            yield Path(unquote(urlsplit(origin["url"]).path))
    module = registry.studies().get(study, study).rpartition(":")[0]
    if not module.endswith(".py") and (top := module.partition(".")[0]).isidentifier():
        yield from map(Path, getattr(find_spec(top), "submodule_search_locations", None) or ())


def _code_below(root: Path, ignored: "_Ignored", seen: set[Path]) -> Iterator[Path]:
    """Near code first, and only so far: a project's folder may hold millions of images."""
    folders, entries_left, bytes_left = deque([root]), _MAX_ENTRIES, _MAX_CONFIGURATION_BYTES
    while folders and entries_left > 0:
        if (folder := folders.popleft()) in seen:
            continue
        seen.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = {each.name: each for each in islice(listing, _MAX_ENTRIES // 10)}
        except OSError:
            continue
        entries_left -= len(entries)
        if entries.keys() & {"journal.jsonl", "proof"} and entries.keys() & {"lock", "trials"}:
            continue  # a sweep's own folder, in a store or in `storage`
        is_data = sum(name.endswith(CONFIGURATION) for name in entries) > _MAX_CONFIGURATION_FILES
        has_code = any(name.endswith(".py") for name in entries)
        for name, entry in entries.items():
            with suppress(OSError):
                if name.startswith(".") or name in _GENERATED:
                    continue
                if entry.is_dir():
                    if (path := Path(entry.path)) not in ignored:
                        (folders.appendleft if has_code else folders.append)(path.resolve())
                    continue
                is_configuration = name.endswith(CONFIGURATION) and not is_data and bytes_left > 0
                is_program = "." not in name and os.access(entry.path, os.X_OK)
                if is_configuration or is_program or name.endswith((".py", ".sh", ".bash")):
                    size, path = entry.stat().st_size, Path(entry.path)
                    if entry.is_file() and size <= MAX_BYTES and not ignored.lists(path):
                        bytes_left -= size * is_configuration
                        yield path.resolve()


def _named_paths(data: dict[str, Any], folder: Path) -> Iterator[Path]:
    for text in texts_in([value for key, value in data.items() if key not in _NAMES_NO_FILE]):
        for word in {text, text.partition(":")[0], *re.split(r"[\s=]", text)}:
            path = os.path.normpath(folder / word)
            # Unlike Path's, this `exists` takes any text, such as a prompt of a thousand letters.
            if word.strip("./") and not Path(word).is_absolute() and os.path.exists(path):  # noqa: PTH110
                yield Path(path)
    module, colon, _ = str(data.get("study")).partition(":")
    top = folder / module.partition(".")[0]
    if colon and not module.endswith(".py") and (top.is_dir() or top.with_suffix(".py").exists()):
        yield folder


class _Ignored:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store = home()
        listing = folder / IGNORE_FILE
        text = decode(listing.read_bytes(), str(listing)) if listing.is_file() else ""
        lines = [line.strip().rstrip("/") for line in text.splitlines()]
        self._patterns = [line.removeprefix("./") for line in lines if not line.startswith("#")]

    def __contains__(self, path: Path) -> bool:
        is_store = path.is_dir() and (path.resolve() == self._store or any(path.glob(_OF_A_STORE)))
        return self._bars(path) or (is_store and not self._folder.is_relative_to(path))

    def lies_within(self, path: Path) -> bool:
        """What a sweep names in a store, such as an earlier trial's weights, is wanted."""
        return path in self or any(map(self._bars, path.parents))

    def _bars(self, path: Path) -> bool:
        is_environment = any(any(path.glob(mark)) for mark in _OF_AN_ENVIRONMENT)
        return not self._folder.is_relative_to(path) and (is_environment or self.lists(path))

    def lists(self, path: Path) -> bool:
        relative = os.path.relpath(path, self._folder)
        names = (path.name, relative, f"/{relative}")
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._patterns)


def _walk(path: Path, ignored: _Ignored, above: set[Path]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:  # a link may lead in a circle
        for entry in path.iterdir():
            is_hidden = entry.name.startswith(".") or entry.name in _GENERATED
            if not is_hidden and entry not in ignored:
                yield from _walk(entry, ignored, above | {path.resolve()})
