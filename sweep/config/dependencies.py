"""The user's files that a sweep may need on another machine."""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from analysis import decode
from analysis.wording import listed
from sweep.config.source import GIVEN, Source
from sweep.masking import Mask
from sweep.store.folder import home
from sweep.values import texts_in

IGNORE_FILE = ".sweepignore"
SCRIPT = re.compile(r"[^-][^=\s]*\.(py|sh|bash|r|jl|js|lua|pl|rb)", re.IGNORECASE)
_SETTINGS = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin", ".jsonnet", ".env")
_KEY_FILE = re.compile(
    r"(?i)id_(rsa|dsa|ecdsa|ed25519)\w*|.*\.(pem|key|p12|pfx|ppk|env)|\.env\..*|kaggle\.json|netrc"
    r"|(.*[_.-])?(credentials?|secrets?|api[_-]?keys?)(\.(json|ya?ml|toml|ini|txt))?"
    r"|(.*[_.-])?(key|token|password)(\.txt)?|token\.json"
)
_MOST_READ = 1 << 20
_NAMES_NO_FILE = ("name", "notes", "analysis", "storage", "secrets", "not_secret")
_GENERATED = ("__pycache__", "node_modules", "mlruns", "wandb")
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_OF_A_STORE = "sweeps/*/journal.jsonl"
_IN_A_STORE = ("sweeps", "artifacts", "submitted", "mlflow.db")


@dataclass(frozen=True)
class Dependencies:
    root: Path
    """The sweep file's folder, or one above it if the file's paths lead there."""
    files: list[Path]
    withheld: list[Path]
    """Those that are left out, since they hold a secret."""

    @property
    def note(self) -> str:
        names = listed([os.path.relpath(file, self.root) for file in self.withheld], 50)
        return f"Left out, for the secrets in them: {names}. To send one, list it under `shared`."


def is_code_or_settings(path: Path) -> bool:
    return bool(SCRIPT.fullmatch(path.name)) or path.suffix in _SETTINGS or path.name[:4] == ".env"


def is_key_file(path: Path) -> bool:
    return bool(_KEY_FILE.fullmatch(path.name))


def dependencies(source: Source, code: Container[Path] | None = None) -> Dependencies:
    """The sweep file's folder, and what the file's relative paths name.

    A bundled sweep has no folder of its own, so only the second applies. `code` are the files that
    the study is made of, and None stands for all of Python's.
    """
    folder = Path(os.path.normpath(source.folder))
    starts = {folder} if source.label == GIVEN or Path(source.label).is_file() else set()
    for path in (named := {*_named_paths(source.data, folder)}):
        starts.add(path.parent if path.suffix == ".py" else path)  # it may import its neighbours
    ignored = Ignored(folder)
    wanted = [start for start in sorted(starts) if not ignored.lies_within(start)]
    files = {file for start in wanted for file in _walk(start, ignored, set())}
    mask, data = Mask(source.data), {path for path in named if not folder.is_relative_to(path)}

    def is_withheld(file: Path) -> bool:
        if file in named or file == folder / Path(source.label).name:
            return False
        if file.suffix == ".py" if code is None else file.resolve() in code:
            return False
        if is_key_file(file):
            return True
        is_read = is_code_or_settings(file) or file.suffix in ("", ".ipynb", ".txt")
        if not is_read or file.stat().st_size > _MOST_READ or not data.isdisjoint(file.parents):
            return False
        with suppress(PermissionError):  # which whoever sends it will explain
            # A data file that is left out might change results without an error, so no name counts.
            if file.suffix in (".json", ".txt") and file.parent != folder:
                return mask.is_in(file.read_bytes())
            return bool(mask.found(file.read_text(errors="replace")))
        return False

    withheld = set(filter(is_withheld, files))
    root = Path(os.path.commonpath([folder, *files]))
    return Dependencies(root, sorted(files - withheld), sorted(withheld))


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


class Ignored:
    """Stores, virtual environments, and what `.sweepignore` lists."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store = home()
        listing = folder / IGNORE_FILE
        text = decode(listing.read_bytes(), str(listing)) if listing.is_file() else ""
        lines = [line.strip().rstrip("/") for line in text.splitlines()]
        self._patterns = [line.removeprefix("./") for line in lines if not line.startswith("#")]

    def __contains__(self, path: Path) -> bool:
        is_store = path.is_dir() and (path.resolve() == self._store or any(path.glob(_OF_A_STORE)))
        is_store |= path.parent == self._store and path.name in _IN_A_STORE
        return self._bars(path) or (is_store and not self._folder.is_relative_to(path))

    def is_no_part(self, path: Path) -> bool:
        """Whether it is used in place. A listed folder is not, since trials may write in it."""
        return path in self and not (self._lists(path) and path.is_dir())

    def lies_within(self, path: Path) -> bool:
        """What a sweep names in a store, such as an earlier trial's weights, is wanted."""
        return path in self or any(map(self._bars, path.parents))

    def _bars(self, path: Path) -> bool:
        is_environment = any(os.path.lexists(path / mark) for mark in _OF_AN_ENVIRONMENT)
        return not self._folder.is_relative_to(path) and (is_environment or self._lists(path))

    def _lists(self, path: Path) -> bool:
        relative = os.path.relpath(path, self._folder)
        names = (path.name, relative, f"/{relative}")
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._patterns)


def _walk(path: Path, ignored: Ignored, above: set[Path]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:  # a link may lead in a circle
        for entry in path.iterdir():
            is_hidden = entry.name.startswith(".") or entry.name in _GENERATED
            if not is_hidden and entry not in ignored:
                yield from _walk(entry, ignored, above | {path.resolve()})
