"""Where each thing lives in the store, and the format number by which a later one is refused."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sweep.study import InputError

FORMAT = 2
"""Also in a checkpoint's `state.json` and the companion experiment's tag `sweep.format`. Format 2
only adds events and fields to format 1, whose readers would miss that a result was read again."""

# Every later format must keep these files, and begin them so: it is all that this one looks at.
_NUMBERED = ("journal.jsonl", "plan.json", "analyses.jsonl")
_BEGINNING = re.compile(rb'\s*\{\s*"format"\s*:\s*(\d+)')


def check_format(found: object, source: Path | str) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{source} has no format number: it is damaged, or not sweeplab's.")
    if found > FORMAT:
        raise InputError(
            f"{source} has format {found}, and this version of sweeplab reads format {FORMAT}. "
            "It is left as it is. Upgrade sweeplab to open it."
        )


def check_sweeps(folder: Path) -> None:
    """All of them, since they share one MLflow. Damage is left to whoever reads the file."""
    for name in _NUMBERED:
        for path in sorted(folder.glob(f"*/{name}")):
            with suppress(OSError), path.open("rb") as file:
                if (found := _BEGINNING.match(file.read(64))) and int(found[1]) > FORMAT:
                    check_format(int(found[1]), path)


COMPANION_SUFFIX = " (sweep)"


def home() -> Path:
    return Path(os.environ.get("SWEEP_HOME") or "sweep-runs").expanduser().resolve()


def checked_home() -> Path:
    """For whatever opens the store, before it makes a lock, a log or any other file there."""
    check_sweeps(home() / "sweeps")
    return home()


def make_private(folder: Path) -> None:
    """With any that are missing above it. One that exists may have been shared on purpose."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def check_name(name: str) -> str:
    """A sweep's name is also that of a folder and of two MLflow experiments."""
    if (
        not re.fullmatch(r"[^./\\\s][^/\\]*(?<!\s)", name)
        or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
        or len(name.encode()) > 200
        or name.endswith(COMPANION_SUFFIX)
    ):
        raise InputError(
            f"{name!r} cannot name a sweep. Use up to 200 bytes, with no slash, no dot or space "
            f"first, and no space or `{COMPANION_SUFFIX.strip()}` last."
        )
    return name


@dataclass(frozen=True)
class TrialFolder:
    path: Path

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.zip"

    @property
    def output(self) -> Path:
        return self.path / "output.log"

    @property
    def made(self) -> Path:
        """Says which of `files` the trial made in its working folder."""
        return self.path / "made.json"


@dataclass(frozen=True)
class SweepFolder:
    path: Path

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(checked_home() / "sweeps" / check_name(name))

    @classmethod
    def all(cls) -> list[Self]:
        """Those that have a plan."""
        found = (cls(path.parent) for path in sorted(checked_home().glob("sweeps/*/plan.json")))
        return [folder for folder in found if folder.is_ours]

    @property
    def plan(self) -> Path:
        return self.path / "plan.json"

    @property
    def earlier_plans(self) -> Path:
        return self.path / "earlier-plans"

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def analyses(self) -> Path:
        return self.path / "analyses.jsonl"

    @property
    def requests(self) -> Path:
        """Holds an empty file for each thing that `sweep stop` is waiting for."""
        return self.path / "stop"

    @property
    def lock(self) -> Path:
        return self.path / "lock"

    @property
    def owner(self) -> Path:
        return self.path / "owner.json"

    @property
    def prepared(self) -> Path:
        return self.path / "prepared"

    @property
    def code(self) -> Path:
        """Holds a folder for each version of the code that trials have run."""
        return self.path / "code"

    def inputs(self, key: str) -> Path:
        """Says which files a trial has read and written."""
        return self.path / "inputs" / f"{key}.json"

    @property
    def kept_changes(self) -> Path:
        """Those that --keep-finished has accepted."""
        return self.path / "kept-changes.json"

    @property
    def hashes(self) -> Path:
        """Of large files, so that each is read once."""
        return self.path / "hashes"

    @property
    def snapshot(self) -> Path:
        """The running command's copy of the project, for nodes that share the store."""
        return self.path / "snapshot"

    @property
    def copies(self) -> Path:
        """Of the files of trials that are kept in a bucket."""
        return self.path / "copies"

    @property
    def report(self) -> Path:
        return self.path / "report"

    @property
    def done(self) -> Path:
        """Says when the report and MLflow were last up to date."""
        return self.path / "done"

    @property
    def ray_log(self) -> Path:
        return self.path / "ray.log"

    @property
    def is_ours(self) -> bool:
        """With SWEEP_HOME=., a folder in `sweeps` may be the user's own."""
        for file in (self.journal, self.plan):
            with suppress(OSError), file.open("rb") as opened:
                if _BEGINNING.match(opened.read(64)):
                    return True
        return self.journal.exists() and self.lock.exists()  # though they are damaged

    def entries(self) -> list[Path]:
        """All that sweeplab puts there, with the journal last."""
        folders = [self.path / "trials", self.path / "work", self.path / "inputs", self.hashes]
        folders += [self.prepared, self.code, self.snapshot, self.copies, self.report, self.done]
        files = [self.earlier_plans, self.analyses, self.kept_changes, self.ray_log, self.plan]
        return [
            *folders,
            *self.path.glob(".*.partial"),
            *files,
            self.owner,
            self.lock,
            self.journal,
        ]
