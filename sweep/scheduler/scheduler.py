"""The scheduler: which trial runs next, what each event means, and when to stop."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.spec import Objective
from sweep.config.blocks import Params
from sweep.config.schema import RANDOM_DRAWS, SweepFile
from sweep.config.trials import group_of
from sweep.scheduler import extension, results
from sweep.scheduler.pruner import Halving, Pruner
from sweep.scheduler.stopping import Stopping
from sweep.store.best_step import at_best_step, derive
from sweep.store.curves import Curves
from sweep.store.plan import PlannedTrial
from sweep.store.state import Event, State
from sweep.worker import failure
from sweep.worker.job import Assignment, Parent, Trained, Verdict

_FIRST_SEVERAL = 5
_MAX_DISPLACEMENTS = 10
_IDLE_SECONDS = 45


class Blocked(OSError):
    """No trial is to blame, and none can go on until the user has acted."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}\nNothing is lost: the same command then goes on from here.")


@dataclass
class Scheduler:
    """Built from a plan's trials and the journal's state, which it keeps up to date.

    A worker's place is a ticket. It is `reserve`d, `take`s a trial, and ends when the scheduler
    `receive`s the attempt's last event or hears that it is `lost`. A retry has a new ticket.
    Whoever calls these must journal the `decisions` before passing an answer on.
    """

    file: SweepFile
    trials: Sequence[PlannedTrial]
    state: State
    inputs: Callable[[str], dict[str, Any]]
    """By key, the `code`, `defaults`, `data` and so on that a trial would start with now."""
    accept: Callable[[str, Params], Params] = lambda _, params: params
    """Gives a suggestion as the study resolves it, or raises."""
    past: Iterable[Event] = ()
    """The journal with the points of these trials, which only pruning reads."""
    curves: Callable[[str], Curves] = lambda _: Curves()
    """A trial's, as the journal has them."""
    shorter: Mapping[str, list[str]] = field(default_factory=dict)
    """For a trial, those that it could continue, the longest first."""
    stopping: Stopping | None = None
    deadline: float = math.inf
    only_measures: bool = False
    clock: Callable[[], float] = time.time

    failed: dict[str, str] = field(init=False, default_factory=dict)
    """Each trial that has used up its retries, with the cause of its last failure."""
    warnings: list[str] = field(init=False, default_factory=list)
    problem: BaseException | None = field(init=False, default=None)
    """Why it stopped, for the driver to raise."""
    gave_up_after: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        file, state = self.file, self.state
        keys = [trial.key for trial in self.trials if state[trial.key].status not in file.settled]
        # Earlier failures go last, so that they cannot keep stopping a sweep before others run.
        keys.sort(key=lambda key: state[key].status == "failed")
        self.unsettled = set(keys)
        self._planned = {trial.key: trial for trial in self.trials}
        self._waiting: deque[str] = deque()
        self._awaiting: defaultdict[str, list[str]] = defaultdict(list)
        """By its key, the trials that will continue one that has not ended."""
        self._enqueue(keys)
        self._is_in_order = False
        self._warned: set[str] = set()
        self._reserved: set[str] = set()
        self._open: dict[str, str] = {}
        self._decisions: list[Event] = []
        self._failures: Counter[str] = Counter()
        self._trained: dict[str, Trained] = {}
        self._names: dict[str, None] = {}
        """Of the curves that any trial has logged."""
        self._false_starts = self._most_at_once = 0
        self._slots_changed = self.clock()
        # A search may fail in much of its space, and gets as many draws as it needs to learn that.
        self._several = RANDOM_DRAWS if file.is_adaptive else _FIRST_SEVERAL
        # Known failures beside finished trials say nothing new about the sweep as a whole.
        are_known = any(state[key].status == "failed" for key in keys[: self._several])
        may_give_up = not self.only_measures and (len(keys) == len(self.trials) or not are_known)
        self._early_keys = keys if may_give_up else []
        self._pruner = self._new_pruner() if keys else None
        self._first_steps: dict[str, dict[str, int]] = {}
        """Of the curves that each trial has inherited."""
        self._replay()
        records = [state[key] for key in self._planned]
        self._has_objective = any(results.reports(file, each.all_results) for each in records)
        self._has_best_step = any(each.best for each in records)
        if file.best_step and not (keys or self._has_best_step):
            self.stop(results.missing_best_step(file.best_step, self._names))
        self._sampler = None
        if file.is_adaptive and keys:
            from sweep.scheduler.sampler import Sampler  # Optuna loads slowly

            self._sampler = Sampler(file, self.trials, state, self.accept, self._pruner)

    @property
    def is_stopping(self) -> bool:
        is_decided = self.stopping and self.stopping.reason
        return bool(self.problem or self.gave_up_after or is_decided or self.is_out_of_time)

    @property
    def is_out_of_time(self) -> bool:
        return self.clock() >= self.deadline

    @property
    def is_over(self) -> bool:
        return not self.unsettled or (self.is_stopping and not self._open)

    def decisions(self) -> list[Event]:
        """The events since the last call."""
        decisions, self._decisions = self._decisions, []
        return decisions

    def stop(self, problem: BaseException) -> None:
        """Start no more attempts, and tell those in progress to end."""
        self.problem = self.problem or problem

    def look(self) -> None:
        """Take any look that is due."""
        if self.stopping:
            for event in self.stopping.looks(self.unsettled, self.warnings.append):
                self._decide(event)

    def reserve(self, ticket: str) -> bool:
        """Whether there is work for one more worker."""
        if len(self._waiting) > len(self._reserved) and not self.is_stopping:
            self._reserved.add(ticket)
        return ticket in self._reserved

    def take(self, ticket: str) -> Assignment | None:
        """Called once the worker is there, so that a search knows as much as it can by then."""
        self._reserved.remove(ticket)
        if self.is_stopping:
            return None
        key = self._waiting[0]
        parent = None if self.state[key].last_started else self._parent(key)
        if self._sampler and self.state[key].params is None:
            suggestion, refusal = self._sampler.suggest(key, parent)
            self._decide(suggestion)
            self.warnings += [refusal] if refusal else []
        self._open[ticket] = self._waiting.popleft()
        self._most_at_once = max(self._most_at_once, len(self._open))
        trial, record = self._planned[key], self.state[key]
        # A diverged trial's checkpoint holds its NaNs, which no change of the study would cure.
        names = ("code", "defaults", "data") if record.has_diverged else ()
        is_afresh = any(getattr(record, name) != self.inputs(key)[name] for name in names)
        watched = self._pruner.watched(key) if self._pruner else None
        params = trial.as_run(record).params
        theirs = self.state[parent or ""]
        # An adaptive search may have chosen its values before there was a trial to continue.
        is_alike = parent is not None and theirs.suggestion == record.suggestion
        source = Parent(str(parent), theirs.storage, theirs.has_checkpoint) if is_alike else None
        trained = self._trained.get(key)
        return Assignment(key, trial.seed, params, trained, watched, is_afresh, source)

    def receive(self, ticket: str, events: Iterable[Event]) -> Verdict:
        """Take in a batch of the attempt's events."""
        key, is_behind = self._open[ticket], False
        for event in events:
            event = event | {"trial": key}
            if event["event"] == "started":
                self._false_starts = 0
                self._start(key, event | self.inputs(key))
            elif event["event"] == "points":
                self._observe(self._decide(event))
                self._check_continuity(key, event["points"])
                is_behind = self._pruner is not None and self._pruner.should_stop(key)
            else:
                self._end(self._open.pop(ticket), event)
                return None
        return "stop" if self.is_stopping else "prune" if is_behind else None

    def lost(self, ticket: str, details: str, output: str | None) -> None:
        """A worker died without a word. `output` is None if its trial is not to blame."""
        if ticket not in self._reserved and ticket not in self._open:
            return
        self._reserved.discard(ticket)
        if (key := self._open.pop(ticket, None)) and key in self.state.running:
            self._end(key, self._loss(key, details, output) | {"trial": key})
            return
        self._waiting.extendleft([key] if key else [])
        # A node may go while all its workers are starting, but not time after time.
        self._false_starts += 1
        if self._false_starts > 5 + 2 * max(self._most_at_once, self.state.slots):
            problem = f"Ray's workers keep dying before they start a trial:\n{details[-2000:]}"
            self.stop(Blocked(problem))

    def see_slots(self, slots: int, each: str, are_shared: bool, why: str = "") -> None:
        """How many trials fit on the nodes, `each` with these resources, and `why` not more."""
        state, now = self.state, self.clock()
        if slots != state.room:
            self._slots_changed = now
            self._decide({"event": "scheduled", "slots": slots, "each": each})
        idle = 0 if state.running else now - max(self._slots_changed, state.last_active)
        wanted = f"a node with {each}{' to spare' if slots else ''}{why and f' ({why})'}"
        if state.waiting != wanted and (not slots or (are_shared and idle > _IDLE_SECONDS)):
            self._decide({"event": "waiting", "for": wanted})

    def _decide(self, event: Event) -> Event:
        event = event | {"time": round(self.clock(), 3)}
        self.state.apply([event])
        self._decisions.append(event)
        return event

    def _curves_of(self, key: str) -> Curves:
        curves = self.curves(key)
        for event in self._decisions:  # which the journal does not have yet
            if event.get("trial") == key:
                curves.apply(event)
        self._names |= dict.fromkeys(curves)
        return curves

    def _parent(self, key: str) -> str | None:
        """The trial that this one is to continue, once that has finished."""
        others = self.shorter.get(key, ())
        able = (k for k in others if k in self.unsettled or self.state[k].status == "finished")
        return next(able, None)

    def _enqueue(self, keys: Sequence[str]) -> None:
        for key in reversed(keys):
            if (parent := self._parent(key)) in self.unsettled:
                self._awaiting[parent].append(key)
            else:
                self._waiting.appendleft(key)

    def _start(self, key: str, event: Event) -> None:
        self._warn(key, event.pop("warnings", []))
        if parent := event.get("parent"):
            theirs, curves = self.state[parent], self._curves_of(parent)
            closing = extension.closing_points(self.file, theirs, curves)
            self._warn(key, extension.doubts(self.file, closing))
            for points in extension.inherited_points(curves, closing):
                self._observe(self._decide({"event": "points", "points": points, "trial": key}))
            self._first_steps[key] = extension.first_steps(curves)
            differs = extension.has_changed(theirs, event, self.file.extend_on or "")
            self._warn(key, [extension.CHANGED] * differs)
            event["is_mixed"] = theirs.is_mixed or differs
        self._observe(self._decide(event))

    def _check_continuity(self, key: str, points: list[Any]) -> None:
        if firsts := self._first_steps.get(key):
            is_anew = any(step <= firsts.get(n, -math.inf) for step, _, of in points for n in of)
            self._warn(key, [extension.BEGAN_AGAIN] * is_anew)

    def _warn(self, key: str, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if (topic := warning.partition(":")[0]) not in self._warned:  # the rest is an example
                self._warned.add(topic)
                self.warnings.append(f"in trial {self._planned[key].label}, {warning}")

    def _observe(self, event: Event) -> None:
        are_needed = self.file.objective or self.file.best_step
        for _, _, values in event.get("points", ()) if are_needed else ():
            self._names |= dict.fromkeys(values)
        if self._pruner:
            self._pruner.observe(event)

    def _new_pruner(self) -> Pruner | None:
        file = self.file
        if not (file.pruning and file.objective):
            return None
        groups = {trial.key: group_of(file, trial.params) for trial in self.trials}
        followed = Objective(metric=file.curve_of(file.objective.metric), goal=file.objective.goal)
        kind = Halving if file.pruning.method == "halving" else Pruner
        return kind(file.pruning, followed, groups)

    def _replay(self) -> None:
        for event in self.past if self._pruner else ():
            if event.get("trial") in self._planned:
                self._observe(event)
        for key in self._planned:
            if self.state[key].status == "finished":
                self._finish(key, self._curves_of(key) if self.file.best_step else Curves())

    def _finish(self, key: str, curves: Curves) -> None:
        derive(self.state[key], curves, self.file.best_step)
        if self._pruner:
            self._pruner.finish(key)

    def _end(self, key: str, ending: Event) -> None:
        if ending["event"] == "finished" and not self.only_measures:
            ending |= results.divergence(ending["results"], self.state[key])
        best: dict[str, Any] = {}
        curves = Curves()
        warnings = ending.pop("warnings", [])
        if ending["event"] == "finished" and (rule := self.file.best_step):
            best = at_best_step(curves := self._curves_of(key), rule)
            ending |= self._check_best_step(rule, best)
            warnings += results.misaligned(curves, rule)
        if ending["event"] == "finished" and self.file.objective:
            ending |= self._check_objective(best | ending["results"])
        self._warn(key, warnings)
        kind = ending["event"]
        if kind == "blocked":
            self.stop(Blocked(ending["error"]))
        if kind == "failed" and self._is_retried(key, ending):
            kind = ending["event"] = "retrying"
        if kind in ("finished", "pruned", "failed"):
            self.unsettled.remove(key)
        else:
            self._waiting.appendleft(key)
        if kind not in ("blocked", "interrupted"):  # the driver's `halted` says as much
            self._decide(ending)
        if kind in ("finished", "pruned"):
            self._early_keys = []
            if self.stopping and not self._is_in_order:  # earlier failures hold up every look
                self._waiting = deque(sorted(self._waiting, key=lambda k: self._planned[k].draw))
                self._is_in_order = True
        elif kind == "failed":
            self._consider_giving_up()
        if kind == "finished":
            self._finish(key, curves)
            if self._pruner and self._pruner.curve not in self._names:
                self.stop(results.missing_curve(self._pruner.curve, self._names))
        if key not in self.unsettled:
            self._enqueue(self._awaiting.pop(key, []))
            self.look()

    def _check_best_step(self, rule: Objective, best: dict[str, Any]) -> Event:
        """As for the objective, only the first trial must have the curve."""
        self._has_best_step = self._has_best_step or bool(best)
        if self._has_best_step:
            return {}
        self.stop(results.missing_best_step(rule, self._names))
        return failure.failed("It logged no curve for `best_step`.", "", "objective")

    def _check_objective(self, found: dict[str, Any]) -> Event:
        """The first results must have it. Later ones without it just count as the worst."""
        self._has_objective = self._has_objective or results.reports(self.file, found)
        if self._has_objective:
            return {}
        self.stop(results.missing_objective(self.file, found, self._names))
        # As failed, so that it runs again once the study reports the objective.
        return failure.failed("Its results lack the objective.", "", "objective")

    def _is_retried(self, key: str, ending: Event) -> bool:
        cause = ending.pop("cause")
        self._failures[key] += 1
        # Retrying would only multiply the time that the user allowed, or end in the same way.
        is_final = cause in ("timeout", "diverged", "objective")
        if is_final or self._failures[key] > self.file.retries:
            self.failed[key] = cause
            return False
        if "results" in ending:  # only `measure` failed
            self._trained[key] = Trained(ending["results"], ending["has_checkpoint"])
        return True

    def _consider_giving_up(self) -> None:
        """By at least as many as ran at once, since on a cluster the others may be doing well."""
        first = self._early_keys[: max(self._several, self._most_at_once)]
        causes = {self.failed.get(key) for key in first}
        if len(causes) == 1 and None not in causes and self.unsettled:
            self.gave_up_after = len(first)

    def _loss(self, key: str, details: str, output: str | None) -> Event:
        """Losing a worker costs no retry, unless the trial seems to be what brings them down."""
        if output is not None:
            return failure.worker_died(details, output)
        if self.state[key].displacements + 1 < _MAX_DISPLACEMENTS:
            return {"event": "displaced"}
        error = f"The trial lost its worker {_MAX_DISPLACEMENTS} times, and got no further."
        return failure.failed(error, failure.worker_died(details, "")["traceback"], "displaced")
