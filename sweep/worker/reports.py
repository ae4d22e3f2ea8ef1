"""What a worker tells the driver of an attempt. The scheduler makes the journal's events of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sweep.capture.collector import Logged
from sweep.code.usage import Used
from sweep.events import Reading
from sweep.worker.job import Trained


@dataclass(frozen=True)
class Began:
    node: str
    resumes: bool = False
    parent: str | None = None
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Placed:
    """On a card."""

    is_under_mps: bool
    """Together with other trials."""
    mps_problem: str | None = None
    """Why it is not, though it should be."""


@dataclass(frozen=True)
class CardUsed:
    peak: float
    """The share of the card's memory."""


@dataclass(frozen=True)
class Flush:
    """A checkpoint is about to rest on the points so far."""


@dataclass(frozen=True)
class Success:
    results: dict[str, Any]
    has_checkpoint: bool = False
    defaults: dict[str, Any] = field(default_factory=dict)
    device: str = "cpu"
    measured_by: Sequence[str] = ()
    closing: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Fault:
    """A failure for which the trial is to blame."""

    error: str
    """One line."""
    traceback: str
    cause: str
    """Tells whether two attempts failed alike."""
    trained: Trained | None = None
    """If it failed after `train` had returned."""


@dataclass(frozen=True)
class Obstacle:
    """What would fail any other trial just as well."""

    error: str
    is_unfit: bool = False
    """Whether the node failed its check, so that others may do."""


Outcome = Success | Fault | Obstacle | Literal["pruned", "interrupted"]


@dataclass(frozen=True)
class Ended:
    outcome: Outcome
    sources: Mapping[str, str] | None = None
    logged_params: Mapping[str, str] | None = None
    warnings: Sequence[str] = ()
    reading: Reading | None = None
    mismatch: str | None = None
    """How the program failed to get one of its parameters."""


Report = Began | Placed | Logged | Used | CardUsed | Flush | Ended
