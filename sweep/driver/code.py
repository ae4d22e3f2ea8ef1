"""One version of the code for each command: freezing it, naming it, and noticing edits."""

import json
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sweep.config.dependencies import code_files
from sweep.config.source import Source
from sweep.driver.plan import CheckedSweep
from sweep.results.stored import stale_note
from sweep.screen import say, warn
from sweep.startup.sitecustomize import CONFIGURATION, redirect
from sweep.store.journal import Journal
from sweep.store.snapshot import Snapshot, file_hash, holds_secret, keep
from sweep.store.state import Event
from sweep.values import digest, texts_in
from sweep.worker import shell
from sweep.worker.sources import named_files, texts_of, version_of, with_imports

GIT_VARIABLE = "SWEEP_GIT"
"""How `submit` tells the head, which gets no repository."""

_CLASSES = "<classes>"  # among the journal's used files
_MAX_TEMP_PATH = 16  # Ray's sockets go below it, and a socket's path may be 103 bytes long


@contextmanager
def frozen(source: Source, *more: str) -> Iterator[Snapshot]:
    """Take a snapshot before any of the user's code is imported. This process reads it too."""
    usual = tempfile.gettempdir()
    parent = usual if len(usual) <= _MAX_TEMP_PATH else "/tmp"
    scratch = Path(tempfile.mkdtemp(prefix="sweep-", dir=parent)).resolve()
    try:
        snapshot, folder = Snapshot(scratch / "snapshot"), source.folder.resolve()
        snapshot.folder.mkdir()
        target = [*texts_in([source.data.get("study"), source.data.get("command")])]
        named = [*named_files(target, [folder], set()), *named_files(more, [Path.cwd()], set())]
        files = code_files(source, named, _repository(folder))
        snapshot.add(p for p in files if p.suffix not in CONFIGURATION or not _is_secret(p))
        scripts = [path for path in snapshot.files() if shell.is_shell_script(path)]
        shell.adapt_scripts(snapshot, scripts)
        for script in set(scripts).intersection(named):
            shell.leave_unfrozen(snapshot, script, folder)
        redirect.install(str(snapshot.folder), log=None)
        try:
            yield snapshot
        finally:
            redirect.remove()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_secret(path: Path) -> bool:
    with suppress(OSError):
        return holds_secret(path, path.read_bytes())
    return True


def _changed_since(path: Path, moment: float) -> bool:
    with suppress(OSError):
        return path.lstat().st_ctime > moment
    return False


def git_facts(folder: Path) -> dict[str, str]:
    """Under the names of MLflow's tags. Nothing outside a repository, or without git."""
    if sent := os.environ.get(GIT_VARIABLE):
        return dict(json.loads(sent))
    lines = _git(folder, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    heads = dict(line.split()[1:3] for line in lines if line.startswith("# "))
    if heads.get("branch.oid", "(initial)") == "(initial)":
        return {}
    is_dirty = any(not line.startswith("#") for line in lines)
    is_dirty = is_dirty or bool(_git(folder, "ls-files", "-o", "--exclude-standard", ":(glob)*.py"))
    branch = {"branch": heads["branch.head"]} if heads["branch.head"] != "(detached)" else {}
    return {"commit": heads["branch.oid"], "dirty": str(is_dirty).lower(), **branch}


def _repository(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _git(folder: Path, *arguments: str) -> list[str]:
    with suppress(OSError, subprocess.SubprocessError):
        line = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(line, cwd=folder, capture_output=True, timeout=60, check=True)
        return os.fsdecode(done.stdout).splitlines()
    return []


class Code:
    """The version is a hash of the study's own files, which can be told before any trial runs.

    What else the trials use, such as configuration, shows as they run. The journal keeps the first
    hash of each such file, and the version takes in those that differ from it. It always takes
    in the classes that the sweep's parameters named at first. One that is added later counts once
    it changes, so that a new arm does not make the finished ones look outdated.
    """

    def __init__(self, snapshot: Snapshot, sweep: CheckedSweep, journal: Journal) -> None:
        study = sweep.study
        own_files = {path.resolve() for path in study.files()}
        self.snapshot, self.scratch = snapshot, snapshot.folder.parent
        self.files = own_files | {path.resolve() for path in sweep.class_files}
        self._folder = study.folder.resolve()
        self._journal, self._began = journal, self.scratch.stat().st_mtime
        self._own = study.version()
        self._first = dict(journal.state.used)
        self._at_start: dict[str, str | None] = {}
        """By a file's path from the sweep file's folder, its hash as this command found it."""
        self._news: dict[str, str | None] = {}
        self._announced: set[str] = set()
        self._unfrozen: set[str] = set()
        self._rewrites: defaultdict[str, set[str]] = defaultdict(set)
        self._kept: set[str] = set()
        self._named: dict[str, dict[str, list[str]]] = {}
        self._texts = [text for path in self.files for text in texts_of(path)]
        self._own_names = set(map(self._name, own_files))
        self._classes = self._first_classes(sweep.class_files)
        for name in {*map(self._name, self.files), *self._first}:
            if (found := self._hash_at_start(name)) and name not in (
                *self._own_names,
                *self._first,
            ):
                self._first[name] = self._news[name] = found
        self.version = self._version(self._own, {})

    def named(self, command: Iterable[str], params: object) -> dict[str, list[str]]:
        """The files that a trial may use where no Python sees it, each with those it imports."""
        texts = [*command, *(t for t in texts_in(params) if len(t) < 1000 and "." in t)]
        if (key := "\n".join(texts)) not in self._named:
            paths = named_files([*texts, *self._texts], [self._folder], set())
            self._named[key] = {
                self._name(path): [self._name(each) for each in with_imports([path])]
                for path in paths
            }
            for name in self._named[key]:
                self._hash_at_start(name)
        return self._named[key]

    def account(self, events: list[Event]) -> list[Event]:
        """Turn the files that a worker says were used into what the journal keeps of them."""
        accounted = []
        for event in events:
            used = event.pop("used", {})
            edited = {name: found for name, found in used.items() if self._note_use(name, found)}
            stale = [n for n, at in event.pop("rewritten", {}).items() if self._note_rewrite(n, at)]
            if event["event"] == "finished":
                own = event["code"] or self._own
                code = self._version(own, edited)
                measured_by = [f"{name}@{own}" for name in event["measured_by"]]
                event |= {"code": code, "measured_by": measured_by}
                event |= {"edited": sorted(edited), "stale": sorted(stale)}
            if self._news and event["event"] in ("points", "finished", "failed", "pruned"):
                event["used"], self._news = self._news, {}
            accounted += [] if event["event"] == "used" else [event]
        return accounted

    def keep(self) -> None:
        """Before the first trial. The files that trials turn out to use follow."""
        for name in map(self._name, self.files):
            self._keep(name)

    def look_for_edits(self) -> None:
        for name in self._at_start.keys() - self._announced:
            path = self._path(name)
            if self._has_changed(name) and not self.snapshot.is_written(path):
                is_frozen = self.snapshot.hash(path) and (
                    path.suffix in (".py", *CONFIGURATION) or shell.is_shell_script(path)
                )
                self._announce(name, bool(is_frozen))

    def _first_classes(self, files: set[Path]) -> dict[str, str]:
        """The hash of the classes that the sweep named before any trial had finished."""
        found = self._first.pop(_CLASSES, None)
        is_new = all(each.status != "finished" for each in self._journal.state.records.values())
        if files and is_new and not found:
            found = self._news[_CLASSES] = version_of(files)
        return {_CLASSES: found} if found else {}

    def _note_rewrite(self, name: str, when: str) -> bool:
        """Whether trials seem to write a frozen file. Once, it may have been the user's edit."""
        if when not in (times := self._rewrites[name]) and len(times) == 1:
            warn(stale_note(name))
        times.add(when)
        return len(times) > 1

    def _note_use(self, name: str, found: str | None) -> bool:
        """Whether a trial found this file otherwise than the command did."""
        is_output = found is None or self.snapshot.is_written(self._path(name))
        start = None if is_output else self._hash_at_start(name, found)
        if name not in self._own_names and (
            name not in self._first or (is_output and self._first[name])
        ):
            self._first[name] = self._news[name] = start
        if is_output:
            return False
        if found == start:
            self._keep(name)
        elif name not in self._unfrozen:
            self._announce(name, is_frozen=False)
        return found != start

    def _version(self, own: str, edited: dict[str, str]) -> str:
        now = {name: self._at_start.get(name) or first for name, first in self._first.items()}
        changed = {
            n: h for n, h in (now | edited).items() if self._first.get(n, "") not in (h, None)
        } | self._classes
        return digest([own, changed])[:12] if changed else own

    def _announce(self, name: str, is_frozen: bool) -> None:
        self._announced.add(name)
        if is_frozen:
            say(f"Note: {name} has changed. Trials keep the version from this run's start.")
            return
        self._unfrozen.add(name)
        warn(
            f"{name} has changed, and it could not be frozen, so trials from now on may run other "
            "code. Each is recorded with the version that it had. For one version throughout, "
            "raise `version` in the sweep file and run again."
        )

    def _hash_at_start(self, name: str, seen: str | None = None) -> str | None:
        if name not in self._at_start:
            path = self._path(name)
            # New configuration in a folder without code is taken for an output, such as a model's.
            is_code = path.suffix not in CONFIGURATION or self.snapshot.has_folder(path.parent)
            unknown = "earlier" if is_code and _changed_since(path, self._began) else None
            self._at_start[name] = self.snapshot.hash(path) or unknown or seen or file_hash(path)
        return self._at_start[name]

    def _has_changed(self, name: str) -> bool:
        path = self._path(name)
        is_touched = not os.path.lexists(path) or _changed_since(path, self._began - 1)
        return is_touched and file_hash(path) != self._at_start[name]

    def _keep(self, name: str) -> None:
        if name not in self._kept:
            self._kept.add(name)
            keep(self._path(name), self._folder, self._journal.folder.code / self.version)

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._folder)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / name))
