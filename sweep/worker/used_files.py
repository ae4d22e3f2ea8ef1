"""The hash of each file of code that an attempt has used, by its path from the trial's folder."""

import functools
import os
import shutil
from pathlib import Path

from sweep.startup.sitecustomize import FROZEN, REWRITTEN
from sweep.store.snapshot import Snapshot, file_hash
from sweep.store.state import Event
from sweep.worker.metrics import GrowingFile
from sweep.worker.trial import Request

_PRODUCT = tuple(f"{Path(__file__).resolve().parents[2]}/{name}/" for name in ("sweep", "analysis"))


class UsedFiles:
    """Each Python and bash of the trial adds to `log`. Other programs say nothing."""

    def __init__(self, request: Request, snapshot: Snapshot, log: Path) -> None:
        self._folder = request.folder.resolve()
        self._snapshot = snapshot
        self._log = GrowingFile(log)
        log.write_bytes(b"")
        log.with_name("began").touch()
        shutil.rmtree(log.with_name("written"), ignore_errors=True)
        own = (request.own.path, request.prepared, snapshot.folder, log.parent)
        self._not_code = (*_PRODUCT, *(f"{folder.resolve()}/" for folder in own))
        self._named = request.job.named
        self._before = {name: self._now(name) for each in self._named.values() for name in each}
        self._used: dict[str, str | None] = {}
        self._rewritten: dict[str, str] = {}

    def news(self) -> list[Event]:
        return [{"event": "used", "used": dict(self._used)}] if self._read() else []

    def in_all(self) -> Event:
        """A named file that nothing read from the snapshot may have been read as it was then."""
        self._read()
        unseen = {name for top in self._named.keys() - self._used for name in self._named[top]}
        for name in unseen - self._used.keys():
            for found in (self._before[name], self._now(name)):
                self._note(name, found)
        written = {name for name in self._used if self._snapshot.is_written(self._path(name))}
        return {"used": self._used | dict.fromkeys(written), "rewritten": self._rewritten}

    def _read(self) -> bool:
        text = self._log.new_lines()
        for found, _, path in (line.partition(" ") for line in os.fsdecode(text).splitlines()):
            if path.startswith("/") and not path.startswith(self._not_code):
                name = os.path.relpath(path, self._folder)
                frozen = _frozen_hash(self._snapshot, Path(path))
                if not found.startswith(REWRITTEN):
                    self._note(name, frozen if found == FROZEN else found)
                elif self._now(name) not in (frozen, None):
                    self._rewritten[name] = found
        return bool(text)

    def _note(self, name: str, found: str | None) -> None:
        earlier = self._used.setdefault(name, found or "missing")
        if earlier and (found or "missing") not in earlier:
            self._used[name] = f"{earlier}+{found or 'missing'}"[:100]

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / name))

    def _now(self, name: str) -> str | None:
        return file_hash(self._path(name))


_frozen_hash = functools.cache(Snapshot.hash)
