"""The state of each trial, as the journal's events leave it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict, get_args

from sweep import events
from sweep.masking import Mask
from sweep.store.losses import Losses

Status = Literal["pending", "running", "finished", "failed", "pruned"]
STATUSES: tuple[Status, ...] = get_args(Status)
_ROUTINE = events.Points, events.Opened, events.Halted, events.Closed


class Look(TypedDict):
    """As MLflow keeps it too."""

    rule: str
    draws: int
    reason: Any


@dataclass
class Record:
    status: Status = "pending"
    suggestion: dict[str, Any] | None = None
    params: dict[str, Any] | None = None
    """In an adaptive search, all of the trial's. They take the place of the plan's."""
    defaults: dict[str, Any] | None = None
    code: str | None = None
    data: str | None = None
    versions: str | None = None
    git: dict[str, str] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """Both as `events.Finished` has them."""
    warnings: list[str] = field(default_factory=list)
    storage: str | None = None
    device: str | None = None
    results: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """Where each metric was read, such as TensorBoard."""
    reading: events.Reading = field(default_factory=events.Reading)
    logged_params: dict[str, str] = field(default_factory=dict)
    """What a script gave to MLflow as its parameters."""
    best: dict[str, float | None] = field(default_factory=dict)
    """What best_step.py derives from its curves, by the rule in `best_step`."""
    best_step: dict[str, str] = field(default_factory=dict)
    measured_by: list[str] = field(default_factory=list)
    """Each version of a measuring function that was applied, in order."""
    measured_at: dict[str, float] = field(default_factory=dict)
    """When each result that came from a backfill did so."""
    replaced: set[str] = field(default_factory=set)
    """Results whose earlier value a backfill replaced."""
    has_checkpoint: bool = False
    parent: str | None = None
    closing: list[tuple[str, int]] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    error: str | None = None
    traceback: str | None = None
    has_failed_before: bool = False
    is_mixed: bool = False
    """Whether it went on from a checkpoint made with other code, defaults or data."""
    first_started: float = 0.0
    last_started: float = 0.0
    updated: float = 0.0
    earlier_seconds: float = 0.0
    """Spent in attempts before the latest."""
    latest_point: tuple[int, dict[str, float]] | None = None
    losses: Losses = field(default_factory=Losses, compare=False)
    has_diverged: bool = False
    is_void: bool = False
    is_stopped: bool = False
    furthest_step: float = float("-inf")
    displacements: int = 0
    """Workers lost since the trial last got further than ever before."""

    @property
    def all_results(self) -> dict[str, Any]:
        """Its own, then those at the best step. Where a name clashes, its own stands."""
        return self.results | self.best | self.results if self.best else self.results

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + self.updated - self.last_started

    def seconds_until(self, now: float) -> float:
        return self.seconds + (now - self.updated if self.status == "running" else 0)


def masked(record: Record, mask: Mask) -> Record:
    """Workers mask what they report, but did not up to 0.2."""
    names = ("params", "results", "defaults", "logged_params", "error", "traceback", "warnings")
    return replace(record, **mask({name: vars(record)[name] for name in names}))


class State:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.running: set[str] = set()
        self.driver: events.Opened | None = None
        self.hosts: set[str] = set()
        """Of all its drivers."""
        self.prepared: events.Prepared | None = None
        self.used: dict[str, str | None] = {}
        self.winners: dict[str, events.Chosen] = {}
        self.slots = 1
        self.room: int | None = None
        """The `slots` that the present driver last saw, which may be 0."""
        self.waiting: str | None = None
        self.is_out_of_time = False
        self.last_active = 0.0
        self.recomputing: str | None = None
        self.recomputed: set[str] = set()
        self.changes = 0
        """How many events there were, apart from points and those of every command."""

    def __getitem__(self, key: str) -> Record:
        return self.records.get(key) or Record()

    def apply(self, new: Iterable[events.Event]) -> None:
        for event in new:
            self.changes += not isinstance(event, _ROUTINE)
            match event:
                case events.Points() if event.trial not in self.running:
                    pass  # logged by a backfill, which is no part of the trial's time
                case events.Points() | events.Started() | events.Ending():
                    self._apply_to_attempt(event)
                case events.Opened():
                    self.change_driver(event)
                    self.hosts.add(event.host)
                case events.Closed():
                    self.change_driver(None)
                case events.Halted():
                    self.change_driver(self.driver)
                    self.is_out_of_time |= event.is_out_of_time
                case events.Preparing():
                    self.prepared = None
                case events.Prepared():
                    self.prepared = event
                case events.Scheduled():
                    self.slots, self.room, self.waiting = max(event.slots, 1), event.slots, None
                case events.Waiting():
                    self.waiting = event.node_wanted
                case events.Recomputing():
                    self.recomputing, self.recomputed = event.measure, set()
                case events.Suggested():
                    record = self.records.setdefault(event.trial, Record())
                    record.suggestion, record.params = event.values, event.params
                case events.Looked():
                    look = Look(rule=event.rule, draws=event.draws, reason=event.reason)
                    self.records[event.trial].looks.append(look)
                case events.Chosen():
                    self.winners[event.cell] = event
                case events.Reread():
                    _read_again(self.records[event.trial], event)
                case events.Measured():
                    self._add_measures(event)

    def change_driver(self, driver: events.Opened | None) -> None:
        self.driver, self.waiting, self.room = driver, None, None
        while self.running:
            self.records[self.running.pop()].status = "pending"

    def _add_measures(self, event: events.Measured) -> None:
        record = self.records[event.trial]
        record.replaced |= record.results.keys() & event.results.keys()
        record.results = record.results | event.results
        record.measured_at |= dict.fromkeys(event.results, event.time)
        record.measured_by = list(dict.fromkeys([*record.measured_by, event.by]))
        if isinstance(event, events.Remeasured):
            self.recomputed.add(event.trial)

    def _apply_to_attempt(self, event: events.Points | events.Started | events.Ending) -> None:
        record = self.records.get(event.trial) or self.records.setdefault(event.trial, Record())
        self.used.update(event.used or ())
        if isinstance(event, events.Points):
            _add_points(record, event.points)
        elif isinstance(event, events.Started):
            self.is_out_of_time, self.waiting = False, None
            _start(record, event)
        else:
            _end(record, event)
        record.updated = self.last_active = event.time
        (self.running.add if record.status == "running" else self.running.discard)(event.trial)


def _read_again(record: Record, event: events.Reread) -> None:
    record.replaced |= record.results.keys() & set(event.names)
    kept = {name: value for name, value in record.results.items() if name not in event.names}
    record.results, record.sources = kept | event.results, record.sources | event.sources
    record.measured_at |= dict.fromkeys(event.results, event.time)
    record.reading, record.best_step = event.reading, {}


def _add_points(record: Record, points: Sequence[events.Row]) -> None:
    if points:
        step, _, values = points[-1]
        record.latest_point = step, values
        if step > record.furthest_step:
            record.furthest_step, record.displacements = step, 0
        record.losses.add(points)


def _start(record: Record, event: events.Started) -> None:
    inputs = event.code, event.defaults, event.data
    differs = record.is_mixed or (record.code, record.defaults, record.data) != inputs
    record.is_mixed = event.resumes and differs if event.is_mixed is None else event.is_mixed
    record.code, record.defaults, record.data = inputs
    record.versions, record.git, record.storage = event.versions, event.git, event.storage
    record.parent = event.parent or (record.parent if event.resumes else None)
    record.has_failed_before |= record.status == "failed"
    record.status, record.error, record.traceback = "running", None, None
    record.results, record.edited, record.warnings = {}, [], list(event.warnings)
    record.losses = record.losses if event.resumes else Losses()
    record.has_diverged = record.is_void = False
    record.earlier_seconds = record.seconds
    record.first_started, record.last_started = record.first_started or event.time, event.time


def _end(record: Record, event: events.Ending) -> None:
    match event:
        case events.Retrying():
            record.status, record.displacements = "pending", 0
        case events.Displaced():
            record.status, record.displacements = "pending", record.displacements + 1
        case events.Pruned():
            if record.status != "running":  # it was stopped while it waited
                record.earlier_seconds, record.last_started = record.seconds, event.time
                record.first_started = record.first_started or event.time
            record.status, record.is_stopped = "pruned", event.is_stopped
        case events.Failed():
            record.status, record.displacements, record.results = "failed", 0, event.results or {}
            record.has_diverged, record.is_void = event.has_diverged, event.is_void
            record.error, record.traceback = event.error, event.traceback
        case events.Finished():
            record.status, record.results, record.code = "finished", event.results, event.code
            record.defaults, record.has_checkpoint = event.defaults, event.has_checkpoint
            record.measured_by, record.device = event.measured_by, event.device
            record.edited, record.stale = list(event.edited), list(event.stale)
            record.closing = [(name, step) for name, step in event.closing]
    record.warnings = [*record.warnings, *event.warnings]
    record.reading = event.reading or {}
    if event.sources is not None:
        record.sources, record.logged_params = dict(event.sources), dict(event.logged_params or {})
