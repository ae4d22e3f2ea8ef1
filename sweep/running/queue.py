"""Which trial runs next, whether a failure is retried, and when to give up on a sweep."""

from collections import Counter, deque
from collections.abc import Sequence

FIRST_SEVERAL = 5


class TrialQueue:
    def __init__(
        self, keys: Sequence[str], retries: int, may_give_up: bool, several: int = FIRST_SEVERAL
    ) -> None:
        self._waiting = deque(keys)
        self._retries = retries
        self._failures: Counter[str] = Counter()
        self._several = several
        self._order = list(keys) if may_give_up else []
        self.most_at_once = 0
        self.unsettled = set(keys)
        self.failed: dict[str, str] = {}
        """Each trial that has used up its retries, with the cause of its last failure."""

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def take(self) -> str:
        key = self._waiting.popleft()
        self.most_at_once = max(self.most_at_once, len(self.unsettled) - self.waiting)
        return key

    def put_back(self, key: str) -> None:
        self._waiting.appendleft(key)

    def finish(self, key: str) -> None:
        self.unsettled.remove(key)
        self._order = []

    def fail(self, key: str, cause: str) -> bool:
        """Note a failed attempt, and say whether there will be another."""
        self._failures[key] += 1
        # Retrying would only multiply the time that the user allowed, or diverge again.
        if cause not in ("timeout", "diverged") and self._failures[key] <= self._retries:
            self.put_back(key)
            return True
        self.unsettled.remove(key)
        self.failed[key] = cause
        return False

    @property
    def first(self) -> list[str]:
        """The trials by which the sweep is judged, until one finishes.

        They are at least as many as ran at once, since on a cluster the others may be doing well.
        """
        return self._order[: max(self._several, self.most_at_once)]

    @property
    def hopeless(self) -> bool:
        causes = {self.failed.get(key) for key in self.first}
        return len(causes) == 1 and None not in causes
