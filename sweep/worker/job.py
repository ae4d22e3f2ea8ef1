"""What a worker needs to make one attempt at a trial."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sweep.code.project import Project
from sweep.masking import Mask
from sweep.store.uploads import Upload

Verdict = Literal["prune", "stop"] | None
"""The scheduler's answer to a batch of reports."""
GpuCheck = Literal["warn", "stop"] | None
"""What to do if torch cannot use a trial's GPU. None is not to try it."""
CardSharing = Literal["with MPS", "without MPS", "watched"] | None
"""A card that is `watched` is not shared, but perhaps could be. None is to change nothing."""


@dataclass(frozen=True)
class Access:
    """How a node reaches the storage, and proves that it does."""

    proof: str
    """A file that the driver has just made there."""
    version: str | None
    """The driver's sweeplab, which a cluster's nodes must have too."""
    credentials: dict[str, str] = field(repr=False, hash=False)


@dataclass(frozen=True)
class Site:
    """What the jobs of one command share."""

    study: str | tuple[str, ...]
    project: Project | Upload
    """An upload is for nodes that do not see the driver's copy."""
    prepared: Upload
    access: Access | None
    timeout: float | None
    threads: int
    data: Upload | None = None
    """The data sets that the study declares, for nodes that have a disk of their own."""
    function: Upload | None = None
    """The study, if no file holds it."""
    shared: tuple[str, ...] = ()
    """As the sweep file has them."""
    package: str | None = None
    """The name under which to report the version of a study that is installed, and not copied."""
    is_versioned: bool = True
    """Whether the files that trials read are hashed."""
    libraries: tuple[str, ...] = ()
    """The modules that the template imports."""
    environment: dict[str, str] | None = field(default=None, repr=False)
    """The user's. On a cluster, the node's own takes its place."""
    passed_on: dict[str, str] = field(default_factory=dict, repr=False)
    """The variables that trials get wherever they run."""
    mask: Mask = field(default_factory=Mask)
    registry: dict[str, str] | None = field(default=None, repr=False)
    """Where a model goes that a script registers with MLflow."""
    import_path: tuple[str, ...] = ()
    heartbeat: float = 0.5
    """Seconds after which a silent trial's worker asks whether to go on."""
    names: tuple[str, ...] = ()
    """The metrics to look for in loose text."""
    patterns: dict[str, str] = field(default_factory=dict)
    config: str | None = None
    results: tuple[str, ...] = ()
    """Both as the sweep file has them."""
    gpu_check: GpuCheck = None

    @property
    def variables(self) -> Mapping[str, str]:
        return {**(os.environ if self.environment is None else self.environment), **self.passed_on}

    def own_mask(self) -> Mask:
        return self.mask.within(self.variables)

    @property
    def is_program(self) -> bool:
        return isinstance(self.study, tuple)


@dataclass(frozen=True)
class Measuring:
    """The function that a backfill applies."""

    function: str | None
    """As given to --with. None is the study's own `measure`."""
    folder: Upload


@dataclass(frozen=True)
class Trained:
    """What `train` left."""

    results: dict[str, Any]
    has_checkpoint: bool


@dataclass(frozen=True)
class Parent:
    """The shorter trial that one continues."""

    key: str
    root: str | None
    """Its `storage`, until the driver has put the store's place for None."""
    has_checkpoint: bool


@dataclass(frozen=True)
class Assignment:
    """The scheduler's part of a job."""

    key: str
    seed: int
    params: dict[str, Any]
    trained: Trained | None = None
    """With it, the attempt only measures."""
    watched: tuple[str, int] | None = None
    """The curve by which the trial may be pruned, and from which step."""
    set_aside: Literal["diverged", "outdated"] | None = None
    """Why the trial must not get its checkpoint and files back. They get this as an extension."""
    parent: Parent | None = None


@dataclass(frozen=True)
class Job:
    trial: Assignment
    site: Site
    root: str
    """The place that holds the trial's folder: the sweep's folder in the store, or in `storage`."""
    measuring: Measuring | None = None
    renewed: tuple[str, ...] = ()
    """The files that have changed in the project since the trial's last attempt."""
    sharing: CardSharing = None
