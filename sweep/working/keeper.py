"""Keeping a running trial's folder in a bucket, through outages."""

import threading
from contextlib import suppress

from sweep.store.places import patiently
from sweep.store.shelf import Shelf

_SECONDS_BETWEEN_COPIES = 60


class Keeper:
    def __init__(self, shelf: Shelf) -> None:
        self.folder = shelf.folder
        self._shelf = shelf
        self._closed = threading.Event()

    def open(self) -> None:
        if self._shelf.is_remote:
            self._shelf.discard()
            patiently(lambda: self._shelf.fetch(checkpoint=True))
            threading.Thread(target=self._keep_up, daemon=True).start()
        self.folder.files.mkdir(parents=True, exist_ok=True)
        for leftover in self.folder.path.glob(".*.partial"):
            leftover.unlink(missing_ok=True)

    def keep(self) -> None:
        patiently(self._shelf.keep)

    def close(self) -> None:
        self._closed.set()
        self.keep()
        self._shelf.discard()

    def _keep_up(self) -> None:
        """For a trial that never calls `save`, such as a program with checkpoints of its own."""
        while not self._closed.wait(_SECONDS_BETWEEN_COPIES):
            with suppress(OSError):
                self._shelf.keep()
