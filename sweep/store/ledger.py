"""The right to write one sweep's journal, which one driver holds at a time."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Protocol

from filelock import Timeout

from sweep.store.folder import SweepFolder
from sweep.store.history import History
from sweep.store.journal import Event, JournalReader, JournalWriter
from sweep.store.lock import acquire
from sweep.store.shelf import Shelf
from sweep.study import InputError


class Recorder(Protocol):
    history: History

    def record(self, *events: Event) -> None: ...


class Ledger:
    """Keeps `history` equal to what is on disk."""

    def __init__(self, folder: SweepFolder) -> None:
        self.folder = folder
        self.history = History()
        reader = JournalReader(folder.journal)
        self.history.apply(reader.new_events())
        self._writer = JournalWriter(folder.journal, reader.offset)

    def record(self, *events: Event) -> None:
        stamped = [event | {"time": round(time.time(), 3)} for event in events]
        self._writer.append(stamped)
        self.history.apply(stamped)

    def has_checkpoint(self, key: str) -> bool:
        record = self.history[key]
        with suppress(OSError):  # the check of the storage says what is wrong with it
            return bool(record.code) and Shelf.of(self.folder, record.storage, key).has_checkpoint()
        return False

    def close(self) -> None:
        self._writer.close()


@contextmanager
def holding(folder: SweepFolder) -> Iterator[Ledger]:
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        lock = acquire(folder.lock)
    except Timeout:
        driver = History.read(folder).driver
        holder = f"process {driver['pid']} on {driver['host']}" if driver else "another process"
        raise InputError(
            f"`{folder.path.name}` is already being run by {holder}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder.path}: {error.strerror}. Set SWEEP_HOME to a folder that you can write to."
        ) from None
    with lock, closing(Ledger(folder)) as ledger:
        ledger.record({"event": "opened", "pid": os.getpid(), "host": socket.gethostname()})
        try:
            yield ledger
        finally:
            with suppress(OSError):  # on a full disk; the free lock means the same
                ledger.record({"event": "closed"})
