"""What `prepare` hands to trials on any node: a table of vectors, and matrices as its rows."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blm.params import Readout, TaskParams

TRAIN, VALIDATION, TEST = range(3)
ABSENT = -1


@dataclass(frozen=True)
class Task:
    context: NDArray[np.intp]
    """[matrices, sentences]: rows of the table."""
    answers: NDArray[np.intp]
    """[matrices, most answers]: rows of the table, or ABSENT where a matrix has fewer."""
    correct: NDArray[np.intp]
    labels: NDArray[np.str_]
    """Like `answers`. Empty for the correct answer and for absent ones."""
    clause: NDArray[np.str_]
    """Empty where it is unknown."""
    part: NDArray[np.intp]
    """TRAIN, VALIDATION or TEST."""

    @cached_property
    def error_labels(self) -> list[str]:
        return sorted(set(self.labels.ravel().tolist()) - {""})


def write_table(folder: Path, encoder: str, readout: Readout, table: NDArray[np.float32]) -> None:
    np.save(_table_path(folder, encoder, readout), table)


def read_table(folder: Path, params: TaskParams) -> NDArray[np.float32]:
    table: NDArray[np.float32] = np.load(_table_path(folder, params.encoder, params.readout))
    return table


def write_task(folder: Path, params: TaskParams, task: Task, audit: dict[str, float]) -> None:
    np.savez_compressed(folder / f"task-{params.task_key()}.npz", **asdict(task))
    _audit_path(folder, params).write_text(json.dumps(audit), encoding="ascii")


def read_task(folder: Path, params: TaskParams) -> Task:
    with np.load(folder / f"task-{params.task_key()}.npz") as arrays:
        return Task(**arrays)


def read_audit(folder: Path, params: TaskParams) -> dict[str, float]:
    return dict(json.loads(_audit_path(folder, params).read_bytes()))


def _audit_path(folder: Path, params: TaskParams) -> Path:
    return folder / f"audit-{params.task_key()}.json"


def _table_path(folder: Path, encoder: str, readout: Readout) -> Path:
    # `encoder` may be a path, so it cannot be part of a file name.
    key = hashlib.sha256((encoder + readout.suffix).encode()).hexdigest()[:16]
    return folder / f"vectors-{key}.npy"
