"""The journal: a sweep's events, one JSON object a line, only ever appended to.

`history.py` gives the events their meaning.
"""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sweep.store.formats import FORMAT, check_format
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
