"""What a worker needs to make one attempt at a trial."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep.store.folder import SweepFolder


@dataclass(frozen=True)
class Measuring:
    """The function that a backfill applies."""

    function: str | None
    """As given to --with. None is the study's own `measure`."""
    folder: Path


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
    study: str | tuple[str, ...]
    folder: Path
    """The sweep file's folder."""
    store: SweepFolder
    timeout: float | None
    threads: int
    trained: Trained | None = None
    measuring: Measuring | None = None
