"""Which trial runs next: their order, the tickets of workers, retries, and giving up."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence

from sweep.config.schema import RANDOM_DRAWS, SweepFile
from sweep.store.plan import PlannedTrial
from sweep.store.state import State

_FIRST_SEVERAL = 5
# Retrying would only multiply the time that the user allowed, or end in the same way.
_FINAL = ("timeout", "diverged", "objective", "void")


class Queue:
    """A worker's place is a ticket. It is `reserve`d, `take`s a trial, and is `release`d."""

    def __init__(
        self,
        file: SweepFile,
        trials: Sequence[PlannedTrial],
        state: State,
        shorter: Mapping[str, list[str]],
        may_give_up: bool,
    ) -> None:
        keys = [trial.key for trial in trials if not file.is_settled(state[trial.key])]
        # Earlier failures go last, so that they cannot keep stopping a sweep before others run.
        keys.sort(key=lambda key: state[key].status == "failed")
        self.unsettled = set(keys)
        self.running: dict[str, str] = {}
        """The key of each ticket's trial."""
        self.failed: dict[str, str] = {}
        """Each trial that has used up its retries, with the cause of its last failure."""
        self.most_at_once = self.gave_up_after = 0
        self._state, self._shorter, self._retries = state, shorter, file.retries
        self._draws = {trial.key: trial.draw for trial in trials} if file.stop else {}
        self._reserved: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._waiting: deque[str] = deque()
        self._awaiting: defaultdict[str, list[str]] = defaultdict(list)
        """By its key, the trials that will continue one that has not ended."""
        self._add(keys)
        # A search may fail in much of its space, and gets as many draws as it needs to learn that.
        self._several = RANDOM_DRAWS if file.is_adaptive else _FIRST_SEVERAL
        # Known failures beside finished trials say nothing new about the sweep as a whole.
        are_known = any(state[key].status == "failed" for key in keys[: self._several])
        self._early = keys if may_give_up and (len(keys) == len(trials) or not are_known) else []

    def reserve(self, ticket: str) -> bool:
        if len(self._waiting) > len(self._reserved):
            self._reserved.add(ticket)
        return ticket in self._reserved

    def take(self, ticket: str) -> str | None:
        """None if its trial has been withdrawn since."""
        self._reserved.remove(ticket)
        if not self._waiting:
            return None
        self.running[ticket] = self._waiting.popleft()
        self.most_at_once = max(self.most_at_once, len(self.running))
        return self.running[ticket]

    @property
    def next(self) -> str | None:
        return self._waiting[0] if self._waiting else None

    def holds(self, ticket: str) -> bool:
        return ticket in self._reserved or ticket in self.running

    def release(self, ticket: str) -> str | None:
        """Its trial, if it had one. That is then to be `put_back` or `settle`d."""
        self._reserved.discard(ticket)
        return self.running.pop(ticket, None)

    def withdraw(self, key: str) -> None:
        """For a trial that is not running. It is then to be `settle`d."""
        for waiting in (self._waiting, *self._awaiting.values()):
            if key in waiting:
                waiting.remove(key)

    def put_back(self, key: str) -> None:
        self._waiting.appendleft(key)

    def retries(self, key: str, cause: str) -> bool:
        """Count a failure, and say whether another attempt is to follow."""
        self._failures[key] += 1
        if cause in _FINAL or self._failures[key] > self._retries:
            self.failed[key] = cause
        return key not in self.failed

    def settle(self, key: str) -> None:
        """For a trial whose last event is in the state."""
        self.unsettled.remove(key)
        if key in self.failed:
            # By at least as many as ran at once, since on a cluster the others may be doing well.
            first = self._early[: max(self._several, self.most_at_once)]
            causes = {self.failed.get(key) for key in first}
            if len(causes) == 1 and None not in causes and self.unsettled:
                self.gave_up_after = len(first)
        else:
            self._early = []
            if self._draws:  # earlier failures would hold up every look
                self._waiting = deque(sorted(self._waiting, key=self._draws.__getitem__))
                self._draws = {}
        self._add(self._awaiting.pop(key, []))

    def parent(self, key: str) -> str | None:
        """The trial that this one is to continue, once that has finished."""
        others = self._shorter.get(key, ())
        able = (k for k in others if k in self.unsettled or self._state[k].status == "finished")
        return next(able, None)

    def _add(self, keys: Sequence[str]) -> None:
        for key in reversed(keys):
            if (parent := self.parent(key)) in self.unsettled:
                self._awaiting[parent].append(key)
            else:
                self._waiting.appendleft(key)
