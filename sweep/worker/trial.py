"""The `trial` that a study is handed."""

import operator
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweep.store import checkpoint
from sweep.store.trial_files import Keeper
from sweep.worker.outbox import Outbox


class Pruned(BaseException):
    """Not an Exception, which a study's own handlers would swallow."""


class LiveTrial:
    """Implements `sweep.study.Trial`."""

    def __init__(
        self,
        seed: int,
        device: str,
        prepared: Path,
        keeper: Keeper,
        outbox: Outbox,
        watched: tuple[str, int] | None,
    ) -> None:
        self.seed = seed
        self.device = device
        self.dir: Path = keeper.folder.files
        self.prepared = prepared
        self._checkpoint = keeper.folder.checkpoint
        self._keeper = keeper
        self._outbox = outbox
        self._watched = watched
        self._watched_points = 0
        self._pid = os.getpid()
        self._expects_checkpoint: bool | None = None  # None until training is over

    def end_training(self, has_checkpoint: bool) -> None:
        """From here on the checkpoint is a result: it cannot be replaced, or made again."""
        self._expects_checkpoint = has_checkpoint

    def log(self, step: int, values: Mapping[str, Any]) -> None:
        self._check_process()
        if not isinstance(values, Mapping) or not hasattr(step, "__index__"):
            raise TypeError('trial.log takes a whole number and a mapping: (3, {"loss": 0.5}).')
        if abs(step) >= 2**63:
            raise ValueError(f"trial.log: step {step} does not fit in 64 bits.")
        numbers = {str(name): _number(name, v) for name, v in values.items() if v is not None}
        if numbers:
            self._outbox.put(operator.index(step), time.time(), numbers)
        if self._watched and self._watched[0] in numbers and step >= self._watched[1]:
            # A quick trial would end before its verdict came, so it waits at each power of two.
            self._watched_points += 1
            if self._watched_points.bit_count() == 1:
                self._outbox.flush()
        if self._outbox.is_pruned and self._expects_checkpoint is None:
            raise Pruned

    def save(self, state: Any) -> None:
        self._check_process()
        if self._expects_checkpoint is not None:
            raise RuntimeError("a measure may not replace the checkpoint. Write to `trial.dir`.")
        # The curves first: a trial that resumes from here will not log these points again.
        self._outbox.flush()
        checkpoint.save(state, self._checkpoint)
        self._keeper.keep()

    def restore(self) -> Any:
        if not self._checkpoint.exists():
            if self._expects_checkpoint:
                raise FileNotFoundError(f"the trial's checkpoint is missing: {self._checkpoint}")
            return None
        try:
            return checkpoint.load(self._checkpoint)
        except checkpoint.DamagedCheckpoint as error:
            if self._expects_checkpoint is not None:
                raise
            print(f"{error}. The trial starts again from the beginning.", file=sys.stderr)
            self._checkpoint.replace(self._checkpoint.with_suffix(".damaged"))
            return None

    def _check_process(self) -> None:
        if os.getpid() != self._pid:  # no one there would collect the events
            raise RuntimeError("call trial.log and trial.save in the trial's own process.")


def _number(name: str, value: Any) -> float:
    try:
        if not isinstance(value, str | bytes):
            return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise TypeError(f"trial.log: `{name}` is a {type(value).__name__}, but a curve takes numbers.")
