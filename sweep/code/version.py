"""The version of code and data: which files each trial has read, and whether they are still so."""

import functools
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from analysis.io.atomic import replacing
from sweep.code import archive
from sweep.code.function import SET
from sweep.code.hashes import hash_of
from sweep.code.project import Project
from sweep.code.usage import Used
from sweep.imports import is_the_products
from sweep.masking import Mask
from sweep.startup.sweep_files import APPENDED, OVERWRITTEN, READ, Listener
from sweep.store.folder import SweepFolder
from sweep.store.state import State
from sweep.values import digest

_PREPARE = "prepare"
"""In the place of a trial's key."""
_CLASSES = "<classes>"
_SETTING, _UNSET = f"{SET}>", "unset"


class Change(NamedTuple):
    name: str
    then: str
    now: str


class Versions:
    def __init__(
        self,
        project: Project,
        folder: SweepFolder,
        state: State,
        own: str,
        parts: Mapping[str, str],
        is_bundled: bool,
        sweep_file: str,
    ) -> None:
        """`own` is the hash of the study's files, and `parts` those of what no copy holds."""
        self._project, self._folder, self._state, self.own = project, folder, state, own
        self._parts, self._is_bundled, self._sweep_file = parts, is_bundled, sweep_file
        self._used = {
            key: used for key in (_PREPARE, *state.records) if (used := self._load(key)) is not None
        }
        self._appended = {name for used in self._used.values() for name in used.appended}
        self._data: set[str] = set()
        """What finished trials have read and left as it was, so that it is no log of theirs."""
        for key in (key for key, record in state.records.items() if record.status == "finished"):
            self.finish(key)
        self._earlier: dict[str, Used] = {}
        self._archived: set[str] = set()
        self.look_again()

    def look_again(self) -> None:
        self._here: dict[str, str | None] = {**self._parts}
        self._reported: dict[str, str] = {}
        """The first hash from a trial, of a file that this process has not seen."""

    def used_by(self, key: str) -> Used:
        return self._used.get(key, Used())

    def changes(self, key: str = _PREPARE) -> list[Change]:
        """Since the trial, or `prepare`, last ran."""
        if key not in self._used:
            return self._changes_of_earlier_release(key) if self._state[key].code else []
        unset = {name: _UNSET for name in self._parts if name.endswith(_SETTING)}
        return [
            Change(name, then, now)
            for name, then in {**unset, **self._used[key].read}.items()
            if not self._is_log(name) and (now := self._hash(name)) not in (None, then)
        ]

    def label(self, settled: Iterable[str]) -> str:
        """That of the `settled` trials which ran the same, or else a new one."""
        same = (self._state[key].code for key in settled if not self.changes(key))
        if not self._is_bundled and (found := next(same, None)):
            return found
        keys = [key for key, record in self._state.records.items() if record.code == self.own]
        changed = {change.name: change.now for key in keys for change in self.changes(key)}
        return digest([self.own, changed])[:12] if changed else self.own

    def begin(self, key: str, source: str | None) -> None:
        """An attempt also rests on what `prepare` read, and the `source` that it goes on from."""
        before = self.used_by(source or "")
        read = {**before.read, **self.used_by(_PREPARE).read}
        read |= {c.name: c.now for c in self.changes(source or "") if c.name in before.read}
        read |= self._parts
        self._earlier[key] = Used(read, before.appended)
        self._save(key, self._earlier[key])

    def add(self, key: str, used: Used) -> list[str]:
        """All that an attempt has used so far. Returns what it found otherwise than others did."""
        self._appended.update(used.appended)
        read = {name: found for name, found in used.read.items() if name != self._sweep_file}
        earlier = self._earlier.get(key, Used())
        appended = sorted({*earlier.appended, *used.appended})
        self._save(key, Used({**earlier.read, **read}, appended, used.overwritten))
        return [
            name
            for name, found in read.items()
            if found != (self._here.get(name) or self._reported.setdefault(name, found))
            if not self._is_log(name)
        ]

    def finish(self, key: str) -> None:
        self._data.update(self.used_by(key).read)

    def is_data(self, name: str) -> bool:
        return name in self._data

    def archive(self, names: Iterable[str], label: str, mask: Mask) -> None:
        for name in set(names) - self._archived:
            self._archived.add(name)
            archive.keep(name, self._project, self._folder.code / label, mask)

    def archive_text(self, name: str, text: str, label: str, mask: Mask) -> None:
        (folder := self._folder.code / label).mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(mask(text).encode())

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Note what this process reads meanwhile."""
        noted: defaultdict[str, set[str]] = defaultdict(set)
        project = self._project

        def note(kind: str, name: str) -> None:
            path = Path(os.path.normpath(Path.cwd() / name))
            if not (is_the_products(path) or path.is_relative_to(self._folder.path)):
                relative = os.path.relpath(path, project.folder)
                noted[kind].add(project.name_of(path) if name.startswith("/") else relative)

        listener = Listener(note, str(project.folder))
        _listeners().append(listener)
        try:
            yield
        finally:
            _listeners().remove(listener)
        names = sorted(noted[READ] - noted[APPENDED] - noted[OVERWRITTEN] - {self._sweep_file})
        files = {name: path for name in names if (path := project.path_of(name)).is_file()}
        found = {name: hash_of(path, self._folder.hashes) for name, path in files.items()}
        found |= {name: each for name, each in self._parts.items() if name.endswith(_SETTING)}
        self._save(_PREPARE, Used({name: each for name, each in found.items() if each}))

    def _is_log(self, name: str) -> bool:
        return name in self._appended and name not in self._data

    def _hash(self, name: str) -> str | None:
        """None if that cannot be told here, as for a file that only the nodes have."""
        if name.endswith(_SETTING):
            return self._parts.get(name, _UNSET)
        if name not in self._here:
            project, path = self._project, self._project.path_of(name)
            is_own = path.is_relative_to(project.root) and not name.startswith(("/", "<"))
            missing = "deleted" if is_own and not project.is_shared(path) else None
            self._here[name] = hash_of(project.frozen(name), self._folder.hashes) or missing
        return self._here[name]

    def _changes_of_earlier_release(self, key: str) -> list[Change]:
        """Releases up to 0.2 noted no trial's files, only a hash of all that had changed."""
        then, first = str(self._state[key].code), dict(self._state.used)
        classes = {_CLASSES: found} if (found := first.pop(_CLASSES, None)) else {}
        edited = {
            name: now
            for name, found in first.items()
            if found and (now := self._hash(name)) not in (None, "deleted", found)
        }
        now = digest([self.own, edited | classes])[:12] if edited or classes else self.own
        if then == now or self._is_bundled:
            return []
        kept = self._folder.code / then
        names = [str(file.relative_to(kept)) for file in kept.rglob("*") if file.is_file()]
        cache = self._folder.hashes
        differing = [n for n in names if self._hash(n) != hash_of(kept / n, cache)]
        named = [name for name in differing if not name.startswith("elsewhere/")]
        return [Change(name, then, now) for name in named or edited or ["<the code>"]]

    def _load(self, key: str) -> Used | None:
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads(self._folder.inputs(key).read_bytes())
            return Used(stored["read"], stored["appended"], stored["overwritten"])
        return None

    def _save(self, key: str, used: Used) -> None:
        stored = {"read": used.read, "appended": used.appended, "overwritten": used.overwritten}
        self._used[key] = used
        self._folder.inputs(key).parent.mkdir(exist_ok=True)
        with replacing(self._folder.inputs(key)) as file:
            file.write(json.dumps(stored).encode())


@functools.cache
def _listeners() -> list[Listener]:
    """An audit hook cannot be removed, so one serves them all."""
    listeners: list[Listener] = []

    def hear(event: str, arguments: Any) -> None:
        for listener in listeners:
            listener.hear(event, arguments)

    sys.addaudithook(hear)
    return listeners
