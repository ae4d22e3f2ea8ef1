"""Stopping a sweep whose trials would differ in code or data, or write over each other."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from analysis.io.atomic import replacing
from analysis.wording import listed
from sweep.code.usage import Used
from sweep.code.version import Change
from sweep.config.source import GIVEN
from sweep.driver.staging import Staging
from sweep.scheduler.scheduler import Scheduler
from sweep.screen import count, printable, warn
from sweep.study import InputError
from sweep.values import digest
from sweep.worker.reports import Began, Ended, Report, Success

_DESCRIBED = "<the data that `describe_data` describes>"


class Premises:
    def __init__(self, staging: Staging, checksum: Callable[[str], str | None]) -> None:
        """`checksum` gives what the study now says of a trial's data."""
        self._file, self._project = staging.sweep.file, staging.project
        self._versions, self._mask, journal = staging.versions, staging.mask, staging.journal
        self._journal, self._state, self._checksum = journal, journal.state, checksum
        self._is_given = staging.sweep.source.label == GIVEN
        self._accepted: set[str] = set()
        with suppress(FileNotFoundError):
            self._accepted = set(json.loads(journal.folder.kept_changes.read_bytes()))
        self._writers: dict[str, str] = {}
        self._large: dict[tuple[str, str], set[str]] = {}
        self._has_suggested = self.has_doubt = False
        """Whether trials have found a shared file in two versions."""

    def changes(self, key: str) -> list[Change]:
        then, now = self._state[key].data, self._checksum(key)
        is_other = then and now and then != now
        return self._versions.changes(key) + [Change(_DESCRIBED, str(then), str(now))] * bool(
            is_other
        )

    def unaccepted(self, key: str) -> list[Change]:
        return [each for each in self.changes(key) if self._id(each) not in self._accepted]

    def accept(self, keys: Iterable[str]) -> None:
        if new := {self._id(change) for key in keys for change in self.unaccepted(key)}:
            self._accepted |= new
            with replacing(self._journal.folder.kept_changes) as file:
                file.write(json.dumps(sorted(self._accepted)).encode())

    def refuse_changes(self, settled: Iterable[str], other_project: str | None = None) -> None:
        if not (found := {key: changes for key in settled if (changes := self.unaccepted(key))}):
            return
        name = self._file.name
        lines = [
            f"{count(len(found), 'finished trial')} of `{name}` ran with other code or data. "
            f"This has changed: {names_of(found.values())}.",
            f"To run all trials afresh, set `version: {self._file.version + 1}` in the sweep file.",
            "If the change cannot affect results, add --keep-finished."
            + " In Python, that is `keep_finished=True`." * self._is_given,
        ]
        if other_project:
            lines.insert(1, f"They ran in {other_project}. For another sweep, set another `name`.")
        raise InputError("\n".join(lines))

    def notes(self, keys: Iterable[str]) -> list[str]:
        if not (found := [changes for key in keys if (changes := self.changes(key))]):
            return []
        return [
            f"With --keep-finished, this includes {count(len(found), 'run')} from before a change "
            f"to {names_of(found)}."
        ]

    def watch(self, keys: Iterable[str]) -> None:
        """Take in what these trials have overwritten in earlier runs."""
        for key in keys:
            if self._file.is_settled(self._state[key]):
                self._writers |= dict.fromkeys(self._versions.used_by(key).overwritten, key)

    def review(self, key: str, reports: Sequence[Report], scheduler: Scheduler) -> None:
        """For before the scheduler gets them."""
        for report in reports:
            if isinstance(report, Began):
                is_afresh = key in scheduler.outdated
                self._versions.begin(key, report.parent or (None if is_afresh else key))
            elif isinstance(report, Used):
                differing = self._versions.add(key, report)
                self._versions.archive(report.read, scheduler.origin(key).code, self._mask)
                # Data may have been touched. Anything else that is fresh, a trial wrote unheard.
                unheard = [name for name in report.fresh if not self._versions.is_data(name)]
                self._check_writes(key, [*report.overwritten, *unheard], scheduler)
                self._check_caches(key, report.read, scheduler)
                self._check_reads(key, differing, scheduler)
                self._suggest_sharing(key, report.large)
            elif isinstance(report, Ended) and isinstance(report.outcome, Success):
                self._versions.finish(key)

    def _check_writes(self, key: str, names: Iterable[str], scheduler: Scheduler) -> None:
        record = self._state[key]
        for name in names:
            first = self._writers.setdefault(name, key)
            if first in (key, record.parent) or self._is_shared(name):
                self._writers[name] = key
                continue
            error = f"It shared {printable(name)} with another trial."
            scheduler.void(key, error)
            theirs = self._state[first]
            if theirs.status == "running" or theirs.updated >= record.last_started:
                scheduler.void(first, error)  # which may have read what this one wrote
            scheduler.stop(InputError(self._escape(name)))
            return

    def _check_caches(self, key: str, read: Iterable[str], scheduler: Scheduler) -> None:
        own = (key, self._state[key].parent)
        for name in (n for n in read if self._writers.get(n, key) not in own):
            if not (self._is_shared(name) or scheduler.problem):
                scheduler.void(key, f"It read {printable(name)}, which another trial wrote.")
                problem = (
                    f"a trial read {printable(name)}, which another trial wrote. If that depends "
                    "on the parameters, delete it, and write it within the sweep file's folder.\n"
                    f"If it is the same for all trials, add {self._with_shared(name)}."
                )
                scheduler.stop(InputError(problem))

    def _escape(self, name: str) -> str:
        path, own = self._project.path_of(name), "{dir}" if self._file.command else "trial.dir"
        fix = f"Write it to a path within the sweep file's folder, or in `{own}`."
        if not name.startswith("/") and path.is_relative_to(self._project.root):
            fix = (
                "It is too large to copy for each trial, or in a folder that is too large or is a "
                f"link. Move the old one out of the project, or write to `{own}`."
            )
        return (
            f"two trials overwrote {printable(name)}, so each may have read the other's. {fix}\n"
            f"If all trials are meant to use it, as a cache, add {self._with_shared(name)}.\n"
            "Trials that ran while both wrote it will start again. With --keep-finished, they go "
            "on from their files."
        )

    def _check_reads(self, key: str, differing: Sequence[str], scheduler: Scheduler) -> None:
        # Trials may write a shared file, and one that has done so may not have said it yet.
        names = [name for name in differing if not self._is_shared(name)]
        self.has_doubt |= len(names) < len(differing)
        if names and not scheduler.problem:
            changed = names_of([[Change(name, "", "") for name in names]])
            scheduler.stop(
                InputError(
                    f"{changed} changed while the sweep ran, so it has stopped. Undo the change, "
                    "or run it again to see what else you can do.\nIf trials write it themselves, "
                    "have them write within the sweep file's folder."
                )
            )
        if names:
            scheduler.void(key, f"{printable(names[0])} changed while the sweep ran.")

    def _suggest_sharing(self, key: str, large: Mapping[str, str]) -> None:
        for name, sample in large.items():
            (makers := self._large.setdefault((name, sample), set())).add(key)
            if len(makers) == 2 and not self._has_suggested:
                self._has_suggested = True
                top = name.partition("/")[0] if not name.startswith("..") else name
                warn(
                    f"each trial makes the same large file, {printable(name)}, and keeps its own. "
                    f"If it is a download or a cache, add {self._with_shared(top)}."
                )

    def _id(self, change: Change) -> str:
        """Going back to the first version is the same change."""
        return digest([self._file.version, change.name, sorted([change.then, change.now])])[:16]

    def _is_shared(self, name: str) -> bool:
        return self._project.is_shared(self._project.path_of(name))

    def _with_shared(self, name: str) -> str:
        names = ", ".join(
            json.dumps(each, ensure_ascii=False) for each in (*self._file.shared, name)
        )
        return f"`shared: [{printable(names)}]`"


def names_of(changes: Iterable[Collection[Change]]) -> str:
    names = dict.fromkeys(change.name for each in changes for change in each)
    return listed([printable(n.partition("@")[0].strip("<>") if n[0] == "<" else n) for n in names])
