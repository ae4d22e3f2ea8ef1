"""The version of code and data: which files each trial has read, and whether they are still so."""

import functools
import json
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from analysis.io.atomic import replacing
from sweep.code import archive
from sweep.code.project import Project
from sweep.code.usage import Used, file_hash, is_the_products
from sweep.startup.sweep_files import READ, Listener
from sweep.store.folder import SweepFolder
from sweep.store.state import State
from sweep.values import digest

_PREPARE = "prepare"
"""In the place of a trial's key."""
_CLASSES = "<classes>"


class Change(NamedTuple):
    name: str
    then: str
    now: str

    @property
    def either_way(self) -> str:
        """Going back to the first version is the same change."""
        return digest([self.name, sorted([self.then, self.now])])[:16]


class Versions:
    """`own` is the hash of the study's own files, and `package` their name if it is installed."""

    def __init__(
        self,
        project: Project,
        folder: SweepFolder,
        state: State,
        own: str,
        package: str | None,
        unversioned: Collection[str],
    ) -> None:
        self._project, self._folder, self._state, self.own = project, folder, state, own
        self._package, self._unversioned = package, unversioned
        self._used = {
            key: used for key in (_PREPARE, *state.records) if (used := self._load(key)) is not None
        }
        self._outputs = {name for used in self._used.values() for name in used.outputs}
        self._earlier: dict[str, Used] = {}
        self._archived: set[str] = set()
        self.look_again()

    def look_again(self) -> None:
        self._now: dict[str, str | None] = {self._package: self.own} if self._package else {}

    def used_by(self, key: str) -> Used:
        return self._used.get(key, Used())

    def changes(self, key: str = _PREPARE) -> list[Change]:
        """Since the trial, or `prepare`, last ran."""
        if key not in self._used:
            return self._changes_of_earlier_release(key) if self._state[key].code else []
        return [
            Change(name, then, now)
            for name, then in self._used[key].read.items()
            if name not in self._outputs and (now := self._hash(name)) not in (None, then)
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
        read |= {self._package: self.own} if self._package else {}
        self._earlier[key] = Used(read, before.outputs)
        self._save(key, self._earlier[key])

    def add(self, key: str, used: Used) -> list[str]:
        """All that an attempt has used so far. Returns what it found otherwise than others did."""
        self._outputs.update(used.outputs)
        read = {name: found for name, found in used.read.items() if name not in self._unversioned}
        for name, found in read.items():
            self._now[name] = self._now.get(name) or found
        earlier = self._earlier.get(key, Used())
        outputs = sorted({*earlier.outputs, *used.outputs})
        self._save(key, Used({**earlier.read, **read}, outputs, used.overwritten))
        return [n for n, found in read.items() if found != self._now[n] and n not in self._outputs]

    def archive(self, names: Iterable[str], label: str) -> None:
        for name in set(names) - self._archived:
            self._archived.add(name)
            archive.keep(name, self._project, self._folder.code / label)

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Note what this process reads meanwhile."""
        noted: dict[str, set[Path]] = {}
        listener = Listener(
            lambda kind, path: noted.setdefault(kind, set()).add(Path(path)),
            str(self._project.folder),
        )
        _listeners().append(listener)
        try:
            yield
        finally:
            _listeners().remove(listener)
        paths = noted.pop(READ, set()).difference(*noted.values())
        found = {
            self._project.name_of(path): file_hash(path, self._folder.hashes)
            for path in sorted(paths)
            if not (is_the_products(path) or path.is_relative_to(self._folder.path))
        }
        self._save(_PREPARE, Used({name: each for name, each in found.items() if each}))

    @property
    def _is_bundled(self) -> bool:
        return "sweeplab" in (self._package or "")

    def _hash(self, name: str) -> str | None:
        """None if that cannot be told here, as for a file that only the nodes have."""
        if name not in self._now:
            project, path = self._project, self._project.path_of(name)
            self._now[name] = file_hash(project.frozen(name), self._folder.hashes)
            is_own = path.is_relative_to(project.root) and not name.startswith(("/", "<"))
            if self._now[name] is None and is_own and not project.is_shared(path):
                return "deleted"
        return self._now[name]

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
        differing = [n for n in names if self._hash(n) != file_hash(kept / n, cache)]
        named = [name for name in differing if not name.startswith("elsewhere/")]
        return [Change(name, then, now) for name in named or edited or ["<the code>"]]

    def _load(self, key: str) -> Used | None:
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads(self._folder.inputs(key).read_bytes())
            return Used(stored["read"], stored["outputs"], stored["overwritten"])
        return None

    def _save(self, key: str, used: Used) -> None:
        stored = {"read": used.read, "outputs": used.outputs, "overwritten": used.overwritten}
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
