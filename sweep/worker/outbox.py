"""Events on their way from a trial's thread to the driver."""

import threading

from sweep.store.journal import Event

_MAX_WAITING_POINTS = 5_000


class Outbox:
    """The trial puts and flushes. The worker takes batches, and each take confirms the last one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._points: list[tuple[int, float, dict[str, float]]] = []
        self._beginning: Event | None = None
        self._ending: Event | None = None
        self._put = self._taken = self._confirmed = self._awaited = 0
        self.is_pruned = False
        """The one message that goes the other way."""

    def begin(self, beginning: Event) -> None:
        """Returns once it is in the journal, so that a crash from here on counts as the trial's."""
        with self._changed:
            self._beginning = beginning
            self._put += 1
            self.flush()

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
        with self._changed:
            self._ending = ending
            self._changed.notify_all()

    def take(self, patience: float) -> tuple[list[Event], bool]:
        """What has gathered after `patience` seconds or a flush, and whether it is the last."""
        with self._changed:
            self._confirmed = self._taken
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._ending or self._awaited > self._taken, patience)
            events = [self._beginning] if self._beginning else []
            if self._points:
                events.append({"event": "points", "points": self._points})
            if self._ending:
                events.append(self._ending)
            self._beginning, self._points, self._taken = None, [], self._put
            return events, self._ending is not None
