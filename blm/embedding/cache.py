"""The vectors that a user has computed, by model and text, in one SQLite file."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from blm.warnings import warn

Vector = NDArray[np.float32]

_FILE = "embeddings-1.sqlite"
_TABLE = """create table if not exists vectors
    (model text, sentence text, vector blob, primary key (model, sentence))"""
_WAIT_SECONDS = 60


class VectorCache:
    """Each `add` is one transaction, so an interruption loses at most a batch.

    A cache only saves time. If it fails, the work goes on without it, after one warning.
    """

    def __init__(self, model: str) -> None:
        self._model, self._path = model, _folder() / _FILE
        self._database: sqlite3.Connection | None = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
            self._database.execute(_TABLE)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def find(self, sentences: Iterable[str]) -> dict[str, Vector]:
        query = "select vector from vectors where model = ? and sentence = ?"
        found: dict[str, Vector] = {}
        if self._database:
            try:
                with self._database:
                    self._database.execute("begin")  # or else each query would lock the file anew
                    for sentence in sentences:
                        for (blob,) in self._database.execute(query, (self._model, sentence)):
                            found[sentence] = np.frombuffer(blob, "<f4")
            except sqlite3.Error as error:
                self._give_up(error)
        return found

    def add(self, vectors: Mapping[str, Vector]) -> None:
        rows = [(self._model, text, v.astype("<f4").tobytes()) for text, v in vectors.items()]
        if self._database:
            try:
                with self._database:
                    self._database.executemany("insert or ignore into vectors values (?,?,?)", rows)
            except sqlite3.Error as error:
                self._give_up(error)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _give_up(self, error: Exception) -> None:
        self.close()
        warn(
            f"{self._path}: {getattr(error, 'strerror', error)}, so new vectors are not kept. "
            "Delete the file if it is damaged, or set SWEEP_CACHE to another folder."
        )


def _folder() -> Path:
    """Not SWEEP_DATA, which may be read-only, nor SWEEP_HOME, of which a user has many."""
    if chosen := os.environ.get("SWEEP_CACHE"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("sweeplab")
