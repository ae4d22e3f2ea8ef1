"""What a worker needs to make one attempt at a trial."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep.store.folder import SweepFolder


@dataclass(frozen=True)
class Job:
    key: str
    seed: int
    params: dict[str, Any]
    study: str
    folder: Path
    """The sweep file's folder."""
    store: SweepFolder
    timeout: float | None
    threads: int
