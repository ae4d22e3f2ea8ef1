"""Events on their way from a trial's thread to the driver."""

import threading

from sweep.store.journal import Event

_MAX_WAITING_POINTS = 5_000


class Outbox:
    """The trial puts and flushes. The worker takes batches, and each take confirms the last one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._points: list[tuple[int, float, dict[str, float]]] = []
        self._ending: Event | None = None
        self._put = self._taken = self._confirmed = self._awaited = 0

    def put(self, step: int, time: float, values: dict[str, float]) -> None:
        with self._changed:
            self._points.append((step, round(time, 3), values))
            self._put += 1
            if len(self._points) >= _MAX_WAITING_POINTS:
                self.flush()

    def flush(self) -> None:
        """Wait until every point so far is in the journal."""
        with self._changed:
            target = self._awaited = self._put
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._confirmed >= target)

    def end(self, ending: Event) -> None:
        """The first ending wins, as when a trial returns just as its time runs out."""
        with self._changed:
            self._ending = self._ending or ending
            self._changed.notify_all()

    def take(self, patience: float) -> tuple[list[Event], bool]:
        """What has gathered after `patience` seconds or a flush, and whether it is the last."""
        with self._changed:
            self._confirmed = self._taken
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._ending or self._awaited > self._taken, patience)
            events: list[Event] = []
            if self._points:
                events.append({"event": "points", "points": self._points})
            if self._ending:
                events.append(self._ending)
            self._points, self._taken = [], self._put
            return events, self._ending is not None
