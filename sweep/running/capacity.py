"""Saying, and journalling, how many trials fit as nodes come and go, and when none does."""

import time
from collections.abc import Sequence

from sweep.running.resources import Allotment, Node
from sweep.screen import say
from sweep.store.ledger import Recorder

_IDLE_SECONDS = 45


class Capacity:
    def __init__(self, share: Allotment, recorder: Recorder, on_cluster: bool) -> None:
        self._share = share
        self._recorder = recorder
        self._on_cluster = on_cluster
        self._slots: int | None = None
        self._changed = 0.0

    def observe(self, nodes: Sequence[Node]) -> None:
        history, slots = self._recorder.history, self._share.slots(nodes)
        if slots != self._slots:
            self._slots, self._changed = slots, time.time()
            self._recorder.record({"event": "scheduled", "slots": slots})
            if slots:
                say(f"Running {slots} at a time, each on {self._share}.")
        idle = 0 if history.running else time.time() - max(self._changed, history.last_active)
        is_held_by_others = self._on_cluster and idle > _IDLE_SECONDS
        if not history.waiting and (not slots or is_held_by_others):
            wanted = f"a node with {self._share}{' to spare' if slots else ''}"
            self._recorder.record({"event": "waiting", "for": wanted})
            say(f"Waiting for {wanted}.", "yellow")
