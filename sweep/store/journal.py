"""The journal: a sweep's events, one JSON object a line, only ever appended to.

`state.py` gives the events their meaning.
"""

import fcntl
import json
import os
import socket
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from sweep.store.folder import FORMAT, SweepFolder, check_format
from sweep.store.state import State
from sweep.store.trial_files import TrialFiles
from sweep.study import InputError

Event = dict[str, Any]


def journal_id(path: Path) -> str:
    """Tells this journal from another of the same sweep, as after its folder was deleted."""
    with path.open("rb") as file:
        return str(json.loads(file.readline())["id"])


class JournalReader:
    """Needs no lock: a line without its newline is still being written, or was torn."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = 0
        self.offset = 0

    def new_events(self) -> Iterator[Event]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                event = self._parse(line)
                self._lines += 1
                self.offset += len(line)
                if self._lines > 1:
                    yield event

    def _parse(self, line: bytes) -> Event:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            fix = "Delete that line; `sweep run` then redoes any trial whose end it recorded."
            if self._lines == 0:
                fix = f'Make that line {{"format":{FORMAT},"id":"mended"}}.'
            raise InputError(
                f"{self._path}, line {self._lines + 1}: the journal is damaged. {fix}"
            ) from None
        if self._lines == 0:
            check_format(event.get("format"), self._path)
        return event


class JournalWriter:
    """For the holder of the sweep's lock. `length` is where the last whole line ends."""

    def __init__(self, path: Path, length: int) -> None:
        self._file = path.open("a+b", buffering=0)
        self._length = length
        if length == 0:
            self.append([{"format": FORMAT, "id": uuid.uuid4().hex}])

    def append(self, events: Sequence[Event]) -> None:
        """Returns once the events are on disk."""
        self._drop_torn_line()
        content = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
        rest = memoryview(content.encode())
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            error.filename = self._file.name
            raise
        self._length += len(content)

    def _drop_torn_line(self) -> None:
        """A crash, an interrupt or a full disk can leave part of a line at the end."""
        self._file.seek(self._length)
        if rest := self._file.readall():
            self._length += rest.rfind(b"\n") + 1
            self._file.truncate(self._length)

    def close(self) -> None:
        self._file.close()


_PROBE_SECONDS = 0.5


def acquire(path: Path) -> AbstractContextManager[object]:
    """Raises filelock's Timeout if it is held, other than for a moment by `is_held`."""
    return FileLock(path).acquire(timeout=_PROBE_SECONDS)


def is_held(path: Path) -> bool:
    """Unlike a process id, this also holds for a driver in a container or on a shared disk."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # held, or on a disk that cannot tell
        return True
    return False


class Recorder(Protocol):
    state: State

    def record(self, *events: Event) -> None: ...


class Journal:
    """Keeps `state` equal to what is on disk."""

    def __init__(self, folder: SweepFolder) -> None:
        self.folder = folder
        self.state = State()
        reader = JournalReader(folder.journal)
        self.state.apply(reader.new_events())
        self._writer = JournalWriter(folder.journal, reader.offset)

    def record(self, *events: Event) -> None:
        stamped = [event | {"time": round(time.time(), 3)} for event in events]
        self._writer.append(stamped)
        self.state.apply(stamped)

    def has_checkpoint(self, key: str) -> bool:
        record = self.state[key]
        with suppress(OSError):  # the check of the storage says what is wrong with it
            return (
                bool(record.code)
                and TrialFiles.of(self.folder, record.storage, key).has_checkpoint()
            )
        return False

    def close(self) -> None:
        self._writer.close()


@contextmanager
def holding(folder: SweepFolder) -> Iterator[Journal]:
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        lock = acquire(folder.lock)
    except Timeout:
        driver = State.read(folder).driver
        holder = f"process {driver['pid']} on {driver['host']}" if driver else "another process"
        raise InputError(
            f"`{folder.path.name}` is already being run by {holder}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder.path}: {error.strerror}. Set SWEEP_HOME to a folder that you can write to."
        ) from None
    with lock, closing(Journal(folder)) as journal:
        journal.record({"event": "opened", "pid": os.getpid(), "host": socket.gethostname()})
        try:
            yield journal
        finally:
            with suppress(OSError):  # on a full disk; the free lock means the same
                journal.record({"event": "closed"})
