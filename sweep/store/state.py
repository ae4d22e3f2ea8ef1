"""The state of each trial, as the journal's events leave it.

Every event has `event` and `time`. Those of a trial also have its key in `trial`.

    opened       a driver took the sweep: `pid`, `host`
    preparing    the study's `prepare` began
    prepared     it ended, for the trials and data with this `digest`, and this `code`
    scheduled    the nodes now have room for `slots` trials at a time, `each` with these resources
    waiting      no trial can start, `for` want of a node
    suggested    an adaptive search chose these `values`, which give the trial these `params`
    chosen       the trial is the best of its `cell`, and `runs` are to confirm it. It `was_seen` if
                 that cell has been confirmed before. `unscored` of its seeds gave no score.
    started      an attempt began on a `node`, with this `code`, `data`, `defaults` and `versions`,
                 its folder in `storage` or with null in the store, whether it `resumes`, and the
                 `git` commit if there is one. If it continues a shorter `parent`, whose points
                 come just before it, it says whether that `is_mixed` with other code or data.
    points       `points`, each [step, time, {name: value}]. First, for each name in `withdrawn`,
                 those since that time go, because a better source has taken the name.
    retrying     an attempt ended in `error`, with `traceback`, and another will follow
    displaced    an attempt lost its worker through no fault of its own, and another will follow
    failed       as `retrying`, for the last attempt, with `results` if `train` returned any,
                 and `has_diverged` if that is why
    pruned       the search stopped the trial early
    finished     `results`, `has_checkpoint`, `measured_by`, the `code` and `defaults` that it ran
                 with, and which files it may have read as `edited` since its command started,
                 or as a `stale` copy of what it wrote itself; its `device`; and the `closing`
                 points, as [name, step], that no checkpoint of it accounts for
    looked       the stopping `rule` tested these `draws`, which end with the trial, and found this
                 `reason` to stop, or null
    measured     a backfill `by` this version of a function gave further `results`
    recomputing  a backfill began to replace the results of `measure`, or with null, ended
    remeasured   as `measured`, within that
    halted       Ray was stopped, and with it any attempt in progress; it `is_out_of_time` if so
    closed       the driver let the sweep go

An attempt's last event has the `sources` where each metric was read, and any `logged_params`.
Any event of a trial may have `used`: the hashes of files of code that no trial had used before,
with null for one that the trials write. driver/code.py makes code versions of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from sweep.store.losses import Losses

Event = dict[str, Any]
Status = Literal["pending", "running", "finished", "failed", "pruned"]
STATUSES: tuple[Status, ...] = get_args(Status)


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
    """Files that could not be frozen, and that it may have read after an edit."""
    stale: list[str] = field(default_factory=list)
    """Frozen files that it may have written, and then read as they were before."""
    storage: str | None = None
    device: str | None = None
    results: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """Where each metric was read, such as TensorBoard."""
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
    looks: list[Event] = field(default_factory=list)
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


class State:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.running: set[str] = set()
        self.driver: Event | None = None
        self.prepared: Event | None = None
        self.used: dict[str, str | None] = {}
        self.winners: dict[str, Event] = {}
        self.slots = 1
        self.room: int | None = None
        """The `slots` that the present driver last saw, which may be 0."""
        self.waiting: str | None = None
        self.is_out_of_time = False
        self.last_active = 0.0
        self.recomputing: str | None = None
        self.recomputed: set[str] = set()

    def __getitem__(self, key: str) -> Record:
        return self.records.get(key) or Record()

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            match event["event"]:
                case "opened":
                    self.change_driver(event)
                case "closed":
                    self.change_driver(None)
                case "halted":
                    self.change_driver(self.driver)
                    self.is_out_of_time |= event.get("is_out_of_time", False)
                case "preparing":
                    self.prepared = None
                case "prepared":
                    self.prepared = event
                case "scheduled":
                    self.slots, self.waiting = max(event["slots"], 1), None
                    self.room = event["slots"]
                case "waiting":
                    self.waiting = event["for"]
                case "recomputing":
                    self.recomputing, self.recomputed = event["measure"], set()
                case "suggested":
                    record = self.records.setdefault(event["trial"], Record())
                    record.suggestion, record.params = event["values"], event["params"]
                case "looked":
                    look = {name: event[name] for name in ("rule", "draws", "reason")}
                    self.records[event["trial"]].looks.append(look)
                case "chosen":
                    self.winners[event["cell"]] = event
                case "measured" | "remeasured":
                    self._add_measures(event["trial"], event)
                case "points" if event["trial"] not in self.running:
                    pass  # logged by a backfill, which is no part of the trial's time
                case _:
                    self._apply_to_trial(event["trial"], event)

    def change_driver(self, driver: Event | None) -> None:
        self.driver, self.waiting, self.room = driver, None, None
        while self.running:
            self.records[self.running.pop()].status = "pending"

    def _add_measures(self, key: str, event: Event) -> None:
        record = self.records[key]
        record.replaced |= record.results.keys() & event["results"].keys()
        record.results = record.results | event["results"]
        record.measured_at |= dict.fromkeys(event["results"], event["time"])
        record.measured_by = list(dict.fromkeys([*record.measured_by, event["by"]]))
        if event["event"] == "remeasured":
            self.recomputed.add(key)

    def _apply_to_trial(self, key: str, event: Event) -> None:
        record = self.records.get(key) or self.records.setdefault(key, Record())
        self.used.update(event.get("used", ()))
        match event["event"]:
            case "started":
                before = record.code, record.defaults, record.data
                differs = before != (event["code"], event["defaults"], event["data"])
                is_mixed = bool(event["resumes"] and (record.is_mixed or differs))
                record.is_mixed, self.is_out_of_time = event.get("is_mixed", is_mixed), False
                record.parent = event.get("parent", record.parent)
                record.has_failed_before |= record.status == "failed"
                record.status, record.error, record.traceback = "running", None, None
                record.results, record.storage, self.waiting = {}, event.get("storage"), None
                record.losses = record.losses if event["resumes"] else Losses()
                record.has_diverged = False
                record.defaults, record.code = event["defaults"], event["code"]
                record.data, record.versions = event["data"], event["versions"]
                record.git, record.edited = event.get("git", {}), []
                record.earlier_seconds = record.seconds
                record.first_started = record.first_started or event["time"]
                record.last_started = event["time"]
            case "points" if event["points"]:
                step, _, values = event["points"][-1]
                record.latest_point = step, values
                if step > record.furthest_step:
                    record.furthest_step, record.displacements = step, 0
                record.losses.add(event["points"])
            case "retrying":
                record.status, record.displacements = "pending", 0
            case "displaced":
                record.status, record.displacements = "pending", record.displacements + 1
            case "pruned":
                record.status = "pruned"
            case "failed":
                record.status, record.displacements = "failed", 0
                record.has_diverged = event.get("has_diverged", False)
                record.error, record.traceback = event["error"], event["traceback"]
                record.results = event.get("results", {})
            case "finished":
                record.status = "finished"
                record.results, record.code = event["results"], event["code"]
                record.defaults, record.has_checkpoint = event["defaults"], event["has_checkpoint"]
                record.measured_by, record.edited = event["measured_by"], event.get("edited", [])
                record.stale = event.get("stale", [])
                record.device, record.closing = event.get("device"), event.get("closing", [])
        if "sources" in event:
            record.sources, record.logged_params = event["sources"], event.get("logged_params", {})
        record.updated = self.last_active = event["time"]
        (self.running.add if record.status == "running" else self.running.discard)(key)
