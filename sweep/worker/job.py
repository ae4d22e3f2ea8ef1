"""What a worker needs to make one attempt at a trial."""

from dataclasses import dataclass, field
from typing import Any

from sweep.store.uploads import Parcel


@dataclass(frozen=True)
class Access:
    """How a node reaches the storage, and proves that it does."""

    proof: str
    """A file that the driver has just made there."""
    version: str
    credentials: dict[str, str] = field(repr=False, hash=False)


@dataclass(frozen=True)
class Site:
    """What the jobs of one command share."""

    study: str | tuple[str, ...]
    folder: Parcel
    """The sweep file's folder."""
    prepared: Parcel
    access: Access | None
    timeout: float | None
    threads: int
    data: Parcel | None = None
    """The data sets that the study declares, for nodes that have a disk of their own."""


@dataclass(frozen=True)
class Measuring:
    """The function that a backfill applies."""

    function: str | None
    """As given to --with. None is the study's own `measure`."""
    folder: Parcel


@dataclass(frozen=True)
class Trained:
    """What `train` left. A job that has it only measures."""

    results: dict[str, Any]
    has_checkpoint: bool


@dataclass(frozen=True)
class Job:
    key: str
    seed: int
    params: dict[str, Any]
    site: Site
    root: str
    """The place that holds the trial's folder: the sweep's folder in the store, or in `storage`."""
    trained: Trained | None = None
    measuring: Measuring | None = None
    watched: tuple[str, int] | None = None
    """The curve by which the trial may be pruned, and from which step."""
    is_afresh: bool = False
    """Whether the trial's checkpoint is to be set aside."""
