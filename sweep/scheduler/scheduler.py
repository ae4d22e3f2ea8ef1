"""The scheduler: it gives workers their trials, and turns their reports into events."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from analysis.validation import Complaint
from sweep import events
from sweep.capture.collector import Logged
from sweep.config.blocks import Params
from sweep.config.schema import SweepFile
from sweep.events import Reading
from sweep.scheduler import extension
from sweep.scheduler.judge import Judge, refusal_to_read, unit_clashes
from sweep.scheduler.queue import Queue
from sweep.scheduler.stopping import Stopping
from sweep.store.curves import Curves
from sweep.store.plan import PlannedTrial
from sweep.store.state import State
from sweep.store.status import topic_of
from sweep.study import InputError
from sweep.worker import failure
from sweep.worker.job import Assignment, Parent, Trained, Verdict
from sweep.worker.reports import Began, Ended, Fault, Obstacle, Report, Success

_MAX_DISPLACEMENTS = 10
_IDLE_SECONDS = 45


def _at_once(work: Callable[[], Any]) -> Future[Any]:
    done: Future[Any] = Future()
    done.set_result(work())
    return done


class Blocked(OSError):
    """No trial is to blame, and none can go on until the user has acted."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}\nNothing is lost: the same command then goes on from here.")


@dataclass(frozen=True)
class Origin:
    """What a trial would start with now, as `events.Started` has it."""

    code: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)
    data: str | None = None
    versions: str = ""
    git: dict[str, str] = field(default_factory=dict)
    storage: str | None = None


@dataclass
class Scheduler:
    """Built from a plan's trials and the journal's state, which it keeps up to date.

    A worker's ticket is `reserve`d, `take`s a trial, and ends when the scheduler `receive`s the
    attempt's last report or hears that it is `lost`. A retry has a new ticket. Whoever calls these
    must journal the `decisions` before passing an answer on.
    """

    file: SweepFile
    trials: Sequence[PlannedTrial]
    state: State
    origin: Callable[[str], Origin] = lambda _: Origin()
    accept: Callable[[str, Params], Params] = lambda _, params: params
    """Gives a suggestion as the study resolves it, or raises."""
    past: Iterable[events.Event] = ()
    """The journal with the points of these trials, which only pruning reads."""
    curves: Callable[[str], Curves] = lambda _: Curves()
    """A trial's, as the journal has them."""
    shorter: Mapping[str, list[str]] = field(default_factory=dict)
    """For a trial, those that it could continue, the longest first."""
    changed: set[str] = field(default_factory=set)
    """The trials whose work so far had other code, defaults or data."""
    outdated: set[str] = field(default_factory=set)
    """The trials that must start again, and not from what they have saved."""
    stopping: Stopping | None = None
    deadline: float = math.inf
    only: Collection[str] | None = None
    """The keys to run, if not all."""
    only_measures: bool = False
    clock: Callable[[], float] = time.time
    submit: Callable[[Callable[[], Any]], Future[Any]] = _at_once
    """Runs a search's slow work."""

    warnings: list[str] = field(init=False, default_factory=list)
    """For the screen, one on each topic."""
    problem: BaseException | None = field(init=False, default=None)
    """Why it stopped, for the driver to raise."""

    def __post_init__(self) -> None:
        file, state = self.file, self.state
        wanted = [trial for trial in self.trials if self.only is None or trial.key in self.only]
        self.queue = Queue(file, wanted, state, self.shorter, not self.only_measures)
        self._planned = {trial.key: trial for trial in self.trials}
        self._decisions: list[events.Event] = []
        self._topics: set[str] = set()
        self._unjournalled: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """The warnings that await each trial's next start or ending."""
        self._trained: dict[str, Trained] = {}
        self._void: dict[str, Fault] = {}
        self._unwanted: set[str] = set()
        self._rates: dict[str, extension.Rates] = {}
        self.doubt: InputError | None = None
        """Why no more trials start. Those that run may finish, since they can be read again."""
        self._false_starts, self._slots_changed = 0, self.clock()
        self._judge = Judge(file, self.trials, state, self.past, self._curves_of, self.stop)
        self._sampler = None
        if file.is_adaptive and self.queue.unsettled:
            from sweep.scheduler.sampler import Sampler  # Optuna loads slowly

            self._sampler = Sampler(
                file, self.trials, state, self.accept, self._judge.pruner, self.submit
            )

    @property
    def unsettled(self) -> set[str]:
        return self.queue.unsettled

    @property
    def is_stopping(self) -> bool:
        is_decided = self.stopping and self.stopping.reason
        return bool(self.problem or self.queue.gave_up_after or is_decided or self.is_out_of_time)

    @property
    def is_out_of_time(self) -> bool:
        return self.clock() >= self.deadline

    @property
    def is_over(self) -> bool:
        return not self.unsettled or (not self._may_start and not self.queue.running)

    @property
    def _may_start(self) -> bool:
        return not (self.is_stopping or self.doubt)

    def decisions(self) -> list[events.Event]:
        """The events since the last call."""
        decisions, self._decisions = self._decisions, []
        return decisions

    def stop(self, problem: BaseException) -> None:
        """Start no more attempts, and tell those in progress to end."""
        self.problem = self.problem or problem

    def void(self, key: str, error: str) -> None:
        """Discard a trial's latest work, finished or not, since it cannot be trusted."""
        if key in self.queue.running.values():
            self._void[key] = Fault(error, "", "void")
        else:
            self._decide(
                events.Failed(trial=key, time=self._now(), error=error, traceback="", is_void=True)
            )

    def stop_trial(self, key: str) -> bool:
        """For good. Returns whether it is over, since a running one has to end first."""
        if key in self.queue.running.values():
            self._unwanted.add(key)
            return False
        if self.state[key].status != "finished" and not self.state[key].is_stopped:
            self.queue.withdraw(key)
            self._decide(events.Pruned(trial=key, time=self._now(), is_stopped=True))
            if key in self.unsettled:
                self.queue.settle(key)
                self.look()
        return True

    def look(self) -> None:
        """Take any look that is due."""
        if self.stopping and not (self._void or self.doubt):
            for event in self.stopping.looks(self.unsettled, self.warnings.append):
                self._decide(event)

    def reserve(self, ticket: str) -> bool:
        """Whether there is work for one more worker."""
        return self._may_start and self.queue.reserve(ticket)

    def is_ready(self) -> bool:
        """Whether `take` has no suggestion to wait for."""
        key = self.queue.next
        if not (key and self._may_start and self._sampler and self._needs_values(key)):
            return True
        return self._sampler.is_ready(key, self._parent(key))

    def _needs_values(self, key: str) -> bool:
        return self.state[key].params is None and not self._planned[key].is_earlier

    def _parent(self, key: str) -> str | None:
        return None if self.state[key].last_started else self.queue.parent(key)

    def take(self, ticket: str) -> Assignment | None:
        """Called once the worker is there, so that a search knows as much as it can by then."""
        if not self._may_start:
            self.queue.release(ticket)
            return None
        if not (key := self.queue.take(ticket)):
            return None
        parent = self._parent(key)
        if self._sampler and self._needs_values(key):
            suggestion, refusal = self._sampler.suggest(key, parent)
            self._decide(suggestion)
            self.warnings += [refusal] if refusal else []
        trial, record, theirs = self._planned[key], self.state[key], self.state[parent or ""]
        # A diverged trial's checkpoint holds its NaNs, which no change of the study would cure.
        is_diverged = record.has_diverged and key in self.changed
        # An adaptive search may have chosen its values before there was a trial to continue.
        is_alike = parent is not None and theirs.suggestion == record.suggestion
        return Assignment(
            key,
            trial.seed,
            trial.as_run(record).params,
            self._trained.get(key),
            self._judge.pruner.watched(key) if self._judge.pruner else None,
            "diverged" if is_diverged else "outdated" if key in self.outdated else None,
            Parent(str(parent), theirs.storage, theirs.has_checkpoint) if is_alike else None,
        )

    def receive(self, ticket: str, reports: Iterable[Report]) -> Verdict:
        key, is_behind = self.queue.running[ticket], False
        for report in reports:
            match report:
                case Logged(points, withdrawn):
                    self._log(key, points, withdrawn)
                    self._warn(key, self._judge.doubts_of(key, points))
                    self._check_schedule(key, points)
                    is_behind = self._judge.is_behind(key)
                case Began():
                    self._start(key, report)
                case Ended():
                    self.queue.release(ticket)
                    self._end(key, report)
                    return None
        if self.is_stopping or key in self._unwanted:
            return "stop"
        return "prune" if is_behind and not self.doubt else None

    def lost(self, ticket: str, details: str, output: str | None) -> None:
        """A worker died without a word. `output` is None if its trial is not to blame."""
        if not self.queue.holds(ticket):
            return None
        if (key := self.queue.release(ticket)) and key in self.state.running:
            return self._lose(key, details, output)
        if key:
            self.queue.put_back(key)
        # A node may go while all its workers are starting, but not time after time.
        self._false_starts += 1
        if self._false_starts > 5 + 2 * max(self.queue.most_at_once, self.state.slots):
            problem = f"Ray's workers keep dying before they start a trial:\n{details[-2000:]}"
            self.stop(Blocked(problem))
        return None

    def see_slots(self, slots: int, each: str, are_shared: bool, why: str = "") -> None:
        """How many trials fit on the nodes, `each` with these resources, and `why` not more."""
        state, now = self.state, self._now()
        if slots != state.room:
            self._slots_changed = now
            self._decide(events.Scheduled(slots=slots, each=each, time=now))
        idle = 0 if state.running else now - max(self._slots_changed, state.last_active)
        wanted = f"a node with {each}{' to spare' if slots else ''}{why and f' ({why})'}"
        if state.waiting != wanted and (not slots or (are_shared and idle > _IDLE_SECONDS)):
            self._decide(events.Waiting(node_wanted=wanted, time=now))

    def _now(self) -> float:
        return round(self.clock(), 3)

    def _decide(self, event: events.Event) -> None:
        self.state.apply([event])
        self._decisions.append(event)
        self._judge.observe(event)

    def _curves_of(self, key: str) -> Curves:
        curves = self.curves(key)
        for event in self._decisions:  # which the journal does not have yet
            if isinstance(event, events.TrialEvent) and event.trial == key:
                curves.apply(event)
        return curves

    def _warn(self, key: str, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._unjournalled[key][warning] = None
            if topic_of(warning) not in self._topics:
                self._topics.add(topic_of(warning))
                self.warnings.append(f"in trial {self._planned[key].label}, {warning}")

    def _log(
        self, key: str, points: Sequence[events.Row], withdrawn: Mapping[str, float] | None = None
    ) -> None:
        self._decide(events.Points(trial=key, time=self._now(), points=points, withdrawn=withdrawn))

    def _start(self, key: str, began: Began) -> None:
        self._false_starts = 0
        self._warn(key, began.warnings)
        source = began.parent or key
        record, has_changed = self.state[source], source in self.changed
        if began.parent:
            curves = self._curves_of(source)
            closing = extension.closing_points(self.file, record, curves)
            self._warn(key, [*extension.doubts(self.file, closing)])
            for points in extension.inherited_points(curves, closing):
                self._log(key, points)
            self._judge.inherit(key, curves)
        self._decide(
            events.Started(
                **vars(self.origin(key)),
                trial=key,
                time=self._now(),
                node=began.node,
                resumes=began.resumes,
                parent=began.parent,
                is_mixed=began.resumes and (record.is_mixed or has_changed),
                has_changed=has_changed or record.is_void,
                warnings=tuple(self._unjournalled.pop(key, ())),
            )
        )
        self.changed.discard(key)
        self.outdated.discard(key)
        self._rates.pop(key, None)
        if self.state[key].parent:
            self._rates[key] = extension.Rates(self._curves_of(key))

    def _check_schedule(self, key: str, points: Sequence[events.Row]) -> None:
        if key in self._rates and (seen := self._rates[key].break_in(points)):
            for each in self._rates.keys() & self.queue.running.values():
                self.void(each, "It continued a trial whose schedule depends on the length.")
            problem = (
                f"in trial {self._planned[key].label}, {seen}. So the schedule depends on "
                f"`{self.file.extend_on}`, and a continued trial differs from a longer one. "
                "Remove `extend_on`, to train the longer trials from the start."
            )
            self.stop(Complaint(("extend_on",), problem))

    def _end(self, key: str, ended: Ended) -> None:
        ended = self._checked(key, ended)
        outcome = self._void.get(key, ended.outcome)
        self._warn(key, ended.warnings)
        trained = outcome.trained if isinstance(outcome, Fault) else None
        if isinstance(outcome, Success) and not self.only_measures:
            fault, warnings = self._judge.review(key, outcome.results, bool(self.doubt))
            self._warn(key, warnings)
            trained, outcome = Trained(outcome.results, outcome.has_checkpoint), fault or outcome
        if isinstance(outcome, Obstacle):
            self.stop(Blocked(outcome.error))
        if key in self._unwanted and not isinstance(outcome, Success):
            outcome = "pruned"
        if isinstance(outcome, Obstacle) or outcome == "interrupted":
            return self.queue.put_back(key)  # the driver's `Halted` says as much
        ending = events.Ending(
            trial=key,
            time=self._now(),
            sources=ended.sources,
            logged_params=ended.logged_params,
            reading=ended.reading,
            warnings=tuple(self._unjournalled.pop(key, ())),
        )
        if isinstance(outcome, Success):
            code = self.origin(key).code
            self._decide(_finished(ending, outcome, code))
        elif not isinstance(outcome, Fault):
            self._decide(events.Pruned(**vars(ending), is_stopped=key in self._unwanted))
        elif outcome.cause == failure.NEIGHBOUR or self.queue.retries(key, outcome.cause):
            self._trained |= {key: trained} if trained else {}  # only `measure` failed
            self._decide(_repeated(ending, outcome))
            return self.queue.put_back(key)
        else:
            self._decide(_failed(ending, outcome, trained))
        self.queue.settle(key)
        return self.look()

    def _checked(self, key: str, ended: Ended) -> Ended:
        """Stop if the program did not get its values, or what it gave might be misread."""
        label, outcome = self._planned[key].label, ended.outcome
        if ended.mismatch:
            self.stop(InputError(f"in trial {label}, {ended.mismatch}"))
            self._void[key] = Fault(f"It did not run as planned: {ended.mismatch}", "", "void")
        if not ended.reading or self.only_measures:
            return ended
        others = (self.state[each].reading for each in self._planned if each != key)
        if isinstance(outcome, Success) and (clashes := unit_clashes(ended.reading, others)):
            results = {name: v for name, v in outcome.results.items() if name not in clashes}
            reading = ended.reading | Reading(unclear=ended.reading.get("unclear", {}) | clashes)
            ended = replace(ended, outcome=replace(outcome, results=results), reading=reading)
        if ended.reading and (unclear := ended.reading.get("unclear")):
            self.doubt = self.doubt or refusal_to_read(label, unclear)
            if outcome == "pruned":
                self._void[key] = Fault("It was pruned by a curve that may be misread.", "", "void")
        return ended

    def _lose(self, key: str, details: str, output: str | None) -> None:
        """Losing a worker costs no retry, unless the trial seems to be what brings them down."""
        fault = failure.worker_died(details, output or "")
        if output is None and self.state[key].displacements + 1 < _MAX_DISPLACEMENTS:
            self._decide(events.Displaced(trial=key, time=self._now()))
            return self.queue.put_back(key)
        if output is None:
            error = f"The trial lost its worker {_MAX_DISPLACEMENTS} times, and got no further."
            fault = Fault(error, fault.traceback, "displaced")
        return self._end(key, Ended(fault))


def _finished(ending: events.Ending, success: Success, code: str) -> events.Finished:
    return events.Finished(
        **vars(ending),
        results=success.results,
        code=code,
        defaults=success.defaults,
        has_checkpoint=success.has_checkpoint,
        measured_by=list(success.measured_by),
        device=success.device,
        closing=success.closing,
    )


def _repeated(ending: events.Ending, fault: Fault) -> events.Ending:
    if fault.cause == failure.NEIGHBOUR:
        return events.Displaced(**vars(ending), error=fault.error)
    return events.Retrying(**vars(ending), error=fault.error, traceback=fault.traceback)


def _failed(ending: events.Ending, fault: Fault, trained: Trained | None) -> events.Failed:
    return events.Failed(
        **vars(ending),
        error=fault.error,
        traceback=fault.traceback,
        results=trained.results if trained else None,
        has_diverged=fault.cause == "diverged",
        is_void=fault.cause == "void",
    )
