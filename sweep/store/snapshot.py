"""A copy of the user's code as it was when a command started.

Each of its folders mirrors absolute paths. `files` has the copies, `shell` the shell scripts as
worker/shell.py adapts them, and `written` a mark for each file that turned out to be an output.
"""

import hashlib
import io
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 1 << 20

_SECRET_NAME = re.compile(r"(?i)secret|credential|password|(^|[_.-])(keys?|token)\.|\.env$|kaggle")
_SECRET_VALUE = re.compile(
    rb"""(?i:(api_?key|_key_id|secret|secret_\w*key|passwo?r?d|(?<![a-z])token)["']?\s*[:=]\s*)"""
    rb"""(["'][\w+/.@!#%-]{8,}["']|(?=[\w+/-]*\d)[\w+/-]{8,}\s*(#|$))"""
    rb"""|(?i:passwo?r?d): +(?!null|None|str\b)[\w+/@!%-]{4,}\s*(#|$)"""
    rb"""|(?i:key) *= *["'][0-9a-f]{32}|\bgh[opsu]_\w{20}|\bBearer [\w.-]{20}"""
    rb"|PRIVATE KEY-----|\bhf_[A-Za-z0-9]{30}|\bsk-[\w-]{30}|\bAKIA[A-Z0-9]{16}|://[^/\s:]+:[^/\s]+@",
    re.MULTILINE,
)


def holds_secret(path: Path, content: bytes) -> bool:
    is_named_so = path.suffix != ".py" and _SECRET_NAME.search(path.name)
    return bool(path.name.startswith(".") or is_named_so or _SECRET_VALUE.search(content))


@dataclass(frozen=True)
class Snapshot:
    folder: Path

    def copy_of(self, path: Path, kind: str = "files") -> Path:
        """`path` is absolute, with no link in it."""
        return self.folder / kind / path.relative_to("/")

    def add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self.copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                shutil.copy2(path, self.copy_of(path))

    def files(self) -> list[Path]:
        copies = self.folder / "files"
        return [Path("/", p.relative_to(copies)) for p in copies.rglob("*") if p.is_file()]

    def has_folder(self, path: Path) -> bool:
        return self.copy_of(path).is_dir()

    def is_written(self, path: Path) -> bool:
        return self.copy_of(path, "written").exists()

    def hash(self, path: Path) -> str | None:
        return file_hash(self.copy_of(path))


def file_hash(path: Path) -> str | None:
    """Of the file as it is now, or None without one. FileIO is never sent to the snapshot."""
    with suppress(OSError), io.FileIO(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    return None


def keep(path: Path, origin: Path, folder: Path) -> None:
    """Put a file into the folder of its code version, unless it is large or holds a secret."""
    inside = path.is_relative_to(origin)
    kept = folder / (path.relative_to(origin) if inside else f"elsewhere{path}")
    with suppress(FileNotFoundError, PermissionError):
        if os.stat(path).st_size <= MAX_BYTES and not holds_secret(path, text := path.read_bytes()):  # noqa: PTH116
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(text)
