"""The journal's events. In JSON, each has its class's name in lower case under `event`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict, TypeVar, dataclass_transform

Row = tuple[int, float, dict[str, float]]
"""A step, its time, and the values that were logged together."""


class Reading(TypedDict, total=False):
    """How an attempt's results were read, and what its parameters rest on."""

    asked: dict[str, str]
    """As `SweepFile.asked` had them."""
    unclear: dict[str, str]
    """Why each of these has no result, and what to do about it."""
    units: dict[str, str]
    """Of the results that come from text."""
    unconfirmed: list[str]
    """The parameters of which nothing has shown that the program used them."""


_T = TypeVar("_T")
_KINDS: dict[str, type[Any]] = {}
_FIELDS: dict[type[Any], list[tuple[str, str, object]]] = {}
"""Each name, in Python and in JSON, with the value that is left out."""
_ALWAYS = {"always": True}
"""For a field that is written even when it has its default."""
_JSON_NAMES = {"node_wanted": "for"}


def now() -> float:
    return round(time.time(), 3)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def _event(kind: type[_T]) -> type[_T]:
    made: Any = dataclass(frozen=True, kw_only=True)(kind)
    _KINDS[kind.__name__.lower()] = made
    # The journal's reader finds a line of points by its end.
    ordered = sorted(fields(made), key=lambda each: {"trial": 1, "time": 2}.get(each.name, 0))
    _FIELDS[kind] = [
        (each.name, _JSON_NAMES.get(each.name, each.name), ... if each.metadata else each.default)
        for each in ordered
    ]
    return kind


@dataclass(frozen=True, kw_only=True)
class Event:
    time: float = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class TrialEvent(Event):
    trial: str
    used: Mapping[str, str | None] | None = None
    """Only from sweeplab 0.2: the first hash of each file, which code/version.py compares."""


@dataclass(frozen=True, kw_only=True)
class Ending(TrialEvent):
    """An attempt's last event."""

    sources: Mapping[str, str] | None = None
    """Where each metric was read."""
    logged_params: Mapping[str, str] | None = None
    warnings: Sequence[str] = ()
    reading: Reading | None = None


@_event
class Opened(Event):
    """A driver took the sweep."""

    pid: int
    host: str


@_event
class Closed(Event):
    """The driver let the sweep go."""


@_event
class Halted(Event):
    """The backend was stopped, and with it any attempt in progress."""

    is_out_of_time: bool = False


@_event
class Preparing(Event):
    """The study's `prepare` began."""


@_event
class Prepared(Event):
    digest: str
    """Of the trials and data that it was for."""
    code: str


@_event
class Scheduled(Event):
    """The nodes now have room for `slots` trials at a time, `each` with these resources."""

    slots: int
    each: str = ""


@_event
class Waiting(Event):
    """No trial can start."""

    node_wanted: str


@_event
class Suggested(TrialEvent):
    """An adaptive search chose these `values`, which give the trial these `params`."""

    values: dict[str, Any]
    params: dict[str, Any]


@_event
class Chosen(Event):
    """The trial is the best of its `cell`, and `runs` are to confirm it."""

    trial: str = ""
    """Empty once that trial has been deleted."""
    cell: str
    runs: list[str]
    unscored: int
    """How many of its seeds gave no score."""
    was_seen: bool
    """Whether the cell has been confirmed before."""


@_event
class Started(TrialEvent):
    node: str
    resumes: bool
    code: str
    defaults: dict[str, Any]
    data: str | None
    versions: str
    git: dict[str, str] = field(default_factory=dict)
    storage: str | None = field(default=None, metadata=_ALWAYS)
    """Where its folder is, if not in the store."""
    parent: str | None = None
    """The shorter trial that it continues, whose points come just before."""
    is_mixed: bool | None = None
    """Whether it goes on from work with other code or data. Without it, its last start tells."""
    has_changed: bool = False
    """Whether its earlier points rest on other files than it now has."""
    warnings: Sequence[str] = ()


@_event
class Points(TrialEvent):
    points: Sequence[Row]
    withdrawn: Mapping[str, float] | None = None
    """First, each of these names loses its points since that time, to a better source."""


@_event
class Finished(Ending):
    results: dict[str, Any]
    code: str
    defaults: dict[str, Any]
    has_checkpoint: bool
    measured_by: list[str]
    device: str | None = None
    closing: Sequence[tuple[str, int]] = ()
    """The names and steps of the points that no checkpoint of it accounts for."""
    edited: Sequence[str] = ()
    """Only from sweeplab 0.2: files that it may have read after an edit."""
    stale: Sequence[str] = ()
    """Likewise: files that it may have written, and then read as they were before."""


@_event
class Pruned(Ending):
    """The search stopped the trial early."""

    is_stopped: bool = False
    """Whether the user did, for good."""


@_event
class Displaced(Ending):
    """The attempt ended through no fault of its own, and another will follow."""

    error: str | None = None
    """What it met on a shared card. Without one, it lost its worker."""


@_event
class Retrying(Ending):
    """The attempt failed, and another will follow."""

    error: str
    traceback: str


@_event
class Failed(Ending):
    error: str
    traceback: str
    results: dict[str, Any] | None = None
    """Any that `train` returned."""
    has_diverged: bool = False
    is_void: bool = False
    """Whether its work rests on a file that changed under it, so that it must start again."""


@_event
class Looked(TrialEvent):
    """The stopping `rule` tested these `draws`, which end with the trial."""

    rule: str
    draws: int
    reason: str | None
    """To stop."""


@_event
class Measured(TrialEvent):
    """A backfill `by` this version of a function gave further results."""

    by: str
    results: dict[str, Any]


@_event
class Remeasured(Measured):
    """The same, in place of earlier ones."""


@_event
class Reread(TrialEvent):
    """These `names` were read again from the stored output. Their points come just before."""

    names: list[str]
    results: dict[str, Any]
    sources: dict[str, str]
    reading: Reading


@_event
class Recomputing(Event):
    """A backfill began to replace the results of `measure`, or with None, ended."""

    measure: str | None


def to_json(event: Event) -> dict[str, Any]:
    written: dict[str, Any] = {"event": type(event).__name__.lower()}
    for name, spelt, unwritten in _FIELDS[type(event)]:
        if (value := vars(event)[name]) != unwritten:
            written[spelt] = value
    return written


def from_json(written: Mapping[str, Any]) -> Event | None:
    """A later release may add kinds, which give None, and fields. A missing one is a TypeError."""
    if (kind := _KINDS.get(written.get("event", ""))) is None:
        return None
    event: Event = kind(**{n: written[spelt] for n, spelt, _ in _FIELDS[kind] if spelt in written})
    return event
