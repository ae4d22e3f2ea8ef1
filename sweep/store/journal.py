"""The journal: a sweep's events, one JSON object a line. Only `forget_trials` takes any out.

events.py lists the events, and state.py gives them their meaning.
"""

import fcntl
import json
import os
import re
import socket
import uuid
from array import array
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pydantic_core
from filelock import FileLock, Timeout

from analysis.io.atomic import replacing
from sweep.events import Closed, Event, Opened, Points, Started, TrialEvent, from_json, to_json
from sweep.store.curves import Curves
from sweep.store.folder import FORMAT, SweepFolder, check_format, make_private
from sweep.store.state import State
from sweep.store.trial_files import TrialFiles
from sweep.study import InputError

_COMPACT = json.JSONEncoder(separators=(",", ":"))
_POINTS = b'{"event":"points","points":['
_POINTS_END = re.compile(rb'\],"trial":"(\w+)","time":(\d+\.?\d*)}\n')


def journal_id(path: Path) -> str:
    """Tells this journal from another of the same sweep, as after its folder was deleted."""
    with path.open("rb") as file:
        return str(json.loads(file.readline())["id"])


class JournalReader:
    """Needs no lock: a line without its newline is still being written, or was torn.

    Points are nearly all of a long journal, so it only notes where they are until they are wanted.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = 0
        self._places: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        """The offset and number of each line of a trial."""
        self.offset = 0

    def new_events(self, whole: Container[str] = ()) -> Iterator[Event]:
        """A `points` event may come without its points, unless its trial is among `whole`."""
        if not self._path.exists():
            return
        with self._path.open("rb", buffering=1 << 22) as file:  # many lines of points
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                end = line.startswith(_POINTS) and _POINTS_END.search(line, len(line) - 80)
                if end and (key := end[1].decode()) not in whole:
                    event: Event | None = Points(points=(), trial=key, time=float(end[2]))
                else:
                    event = self._parse(line, self._lines)
                if isinstance(event, TrialEvent):
                    self._places[event.trial].extend((self.offset, self._lines))
                self._lines += 1
                self.offset += len(line)
                if event:
                    yield event

    def curves(self, key: str, earlier: Curves | None = None) -> Curves:
        """As of the events read so far. It brings an `earlier` answer up to date."""
        curves, places = Curves() if earlier is None else earlier, self._places.get(key, ())
        if 2 * curves.lines < len(places):
            with self._path.open("rb") as file:
                for at in range(2 * curves.lines, len(places), 2):
                    file.seek(places[at])
                    event = self._parse(file.readline(), places[at + 1])
                    if not isinstance(event, TrialEvent) or event.trial != key:
                        raise InputError(f"{self._path} was rewritten just now. Try again.")
                    curves.apply(event)
                    curves.lines += 1
        return curves

    def _parse(self, line: bytes, number: int) -> Event | None:
        try:
            written = dict(_loads(line))
            if number:
                return from_json(written)
        except (ValueError, TypeError):
            fix = "Delete that line; `sweep run` then redoes any trial whose end it recorded."
            if number == 0:
                fix = f'Make that line {{"format":{FORMAT},"id":"mended"}}.'
            raise InputError(
                f"{self._path}, line {number + 1}: the journal is damaged. {fix}"
            ) from None
        check_format(written.get("format"), self._path)
        return None


def _loads(line: bytes) -> Any:
    try:
        return pydantic_core.from_json(line)  # three times as fast on numbers
    except ValueError:  # it refuses the lone surrogates that Python's own text may hold
        return json.loads(line)


class JournalWriter:
    """For the holder of the sweep's lock. `length` is where the last whole line ends."""

    def __init__(self, path: Path, length: int) -> None:
        self._file = path.open("a+b", buffering=0)
        self._length = length
        self._unsynced: set[str | None] = set()
        if length == 0:
            self._write([{"format": FORMAT, "id": uuid.uuid4().hex}])

    def append(self, events: Sequence[Event]) -> None:
        """The events outlast a kill. All but points and starts also outlast a power cut by now."""
        self._write(map(to_json, events))
        self._unsynced.update(e.trial if isinstance(e, TrialEvent) else None for e in events)
        if not all(isinstance(event, Points | Started) for event in events):
            self.sync()

    def _write(self, lines: Iterable[object]) -> None:
        self._drop_torn_line()
        content = "".join(_COMPACT.encode(line) + "\n" for line in lines)
        rest = memoryview(content.encode())
        with self._named_errors():
            while rest:
                rest = rest[self._file.write(rest) :]
        self._length += len(content)

    def sync(self, trial: str | None = None) -> None:
        """Wait for the disk, unless it has all of `trial` already. So one wait serves many."""
        if trial in self._unsynced if trial else self._unsynced:
            with self._named_errors():
                os.fsync(self._file.fileno())
            self._unsynced.clear()

    def close(self) -> None:
        self._file.close()

    def _drop_torn_line(self) -> None:
        """A crash, an interrupt or a full disk can leave part of a line at the end."""
        self._file.seek(self._length)
        if rest := self._file.readall():
            self._length += rest.rfind(b"\n") + 1
            self._file.truncate(self._length)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            error.filename = self._file.name
            raise


class Journal(JournalWriter):
    """A sweep's journal, open for writing, with the state that it describes."""

    def __init__(self, folder: SweepFolder) -> None:
        self.folder = folder
        self.state, self._reader = State(), JournalReader(folder.journal)
        self.state.apply(self._reader.new_events())
        # A trial that goes on is also judged by its earlier points.
        if going := {key for key, each in self.state.records.items() if each.status != "finished"}:
            self.state = State()
            self.state.apply(JournalReader(folder.journal).new_events(going))
        super().__init__(folder.journal, self._reader.offset)

    def curves(self, key: str) -> Curves:
        deque(self._reader.new_events(), maxlen=0)
        return self._reader.curves(key)

    def record(self, *events: Event) -> None:
        """For events that the scheduler has not already applied to `state`."""
        self.append(events)
        self.state.apply(events)

    def has_checkpoint(self, key: str) -> bool:
        record = self.state[key]
        with suppress(OSError):  # the check of the storage says what is wrong with it
            files = TrialFiles.of(self.folder, record.storage, key)
            return bool(record.code) and files.has_checkpoint()
        return False


@contextmanager
def locked(folder: SweepFolder) -> Iterator[None]:
    """Take the sweep's lock, which the system releases with its holder."""
    try:
        make_private(folder.path.parent)
        folder.path.mkdir(exist_ok=True)
        is_known = folder.is_ours or folder.journal.exists()  # whose damage is explained later
        if not is_known and set(folder.path.iterdir()) - {folder.lock}:
            raise InputError(
                f"{folder.path} holds files that are no sweep's, and is left as it is. "
                "Choose another name, or another SWEEP_HOME."
            )
        lock = FileLock(folder.lock).acquire(timeout=0.5)  # a reader holds it for a moment
    except Timeout:
        driver = read_state(folder).driver
        holder = f"process {driver.pid} on {driver.host}" if driver else "another process"
        raise InputError(
            f"`{folder.path.name}` is already being run by {holder}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder.path}: {error.strerror}. Set SWEEP_HOME to a folder that you can write to."
        ) from None
    with lock:
        yield


@contextmanager
def holding(folder: SweepFolder) -> Iterator[Journal]:
    with locked(folder), closing(Journal(folder)) as journal:
        journal.record(Opened(pid=os.getpid(), host=socket.gethostname()))
        try:
            yield journal
        finally:
            with suppress(OSError):  # on a full disk; the free lock means the same
                journal.record(Closed())


def forget_trials(folder: SweepFolder, trials: Container[str]) -> None:
    """Write the journal anew as if they had never run. For the holder of the lock."""
    state = read_state(folder)
    used = state.used  # which is said once for all trials, so one that stays must say it
    # As JSON and not as events, which would drop what a later release has added.
    with folder.journal.open("rb") as lines, replacing(folder.journal) as file:
        for event in (_loads(line) for line in lines if line.endswith(b"\n")):
            if event.get("event") == "chosen":  # deleting its runs does not make them unseen
                gone = (state[key] for key in event["runs"] if key in trials)
                event["was_seen"] |= any(record.status == "finished" for record in gone)
                event = {n: v for n, v in event.items() if n != "trial" or v not in trials}
            if event.get("trial", "") not in trials:
                event.pop("used", None)
                if used and event.get("event") == "started":
                    event["used"], used = used, {}
                file.write(f"{_COMPACT.encode(event)}\n".encode())


def read_state(folder: SweepFolder, reader: JournalReader | None = None) -> State:
    """The state now, for one who holds no lock. `reader` can then give the curves."""
    state = State()
    state.apply((reader or JournalReader(folder.journal)).new_events())
    if state.driver and not is_held(folder.lock):
        state.change_driver(None)
    return state


def is_held(lock: Path) -> bool:
    """Unlike a process id, this also holds for a driver in a container or on a shared disk."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # held, or on a disk that cannot tell
        return True
    return False
