"""One stored trial, as `sweep.trial` returns it."""

import time
from pathlib import Path
from typing import Any

from sweep.results.stored import StoredSweep
from sweep.store import checkpoint
from sweep.store.folder import home
from sweep.store.plan import PlannedTrial
from sweep.study import InputError


class StoredTrial:
    def __init__(self, stored: StoredSweep, planned: PlannedTrial) -> None:
        self._stored, self._record = stored, stored.records[planned.key]
        self.key, self.name = planned.key, planned.label
        self.draw, self.seed = planned.draw, planned.seed
        self.status, self.device = self._record.status, self._record.device
        seconds = round(self._record.seconds_until(time.time()), 3)
        self.seconds = seconds if self._record.last_started else None
        self.params = stored.plan.params_of(planned, self._record)
        self.results = self._record.all_results

    def __repr__(self) -> str:
        return f"<trial {self.key} of {self._stored.plan.name}: {self.name}, {self.status}>"

    @property
    def dir(self) -> Path:
        """The folder that it wrote to, or a copy if that is in a bucket or only in MLflow."""
        return self._stored.files(self.key)

    def restore(self) -> Any:
        """The last saved state, with its tensors on the CPU, or None if it saved none."""
        if not (files := self._stored.trial_files(self.key)):
            raise InputError(
                f"`{self._stored.plan.name}` is in MLflow, but its checkpoints are not in "
                f"{home()}. Set SWEEP_HOME to the store that ran it."
            )
        path = files.fetch(checkpoint=True).checkpoint
        try:
            return checkpoint.load(path) if path.exists() or self._record.has_checkpoint else None
        except FileNotFoundError:
            raise InputError(f"the trial's checkpoint is missing: {path}") from None
        except checkpoint.DamagedCheckpoint as error:
            raise InputError(str(error)) from None


def as_json(trial: StoredTrial) -> dict[str, Any]:
    names = ("name", "draw", "seed", "status", "seconds", "device", "params", "results")
    return {"trial": trial.key} | {name: getattr(trial, name) for name in names}
