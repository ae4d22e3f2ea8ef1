"""The Ray actor that makes attempts at trials, one after another."""

import json
import os
import pickle
import sys
from typing import Any

import ray
from ray import tune

from sweep.loading.imports import product_imports
from sweep.processes import end_children

with product_imports():
    from sweep.running.attempt import Attempt


class Worker(tune.Trainable):
    """Each step hands Tune one batch of events."""

    def setup(self, config: dict[str, Any]) -> None:
        _take_up_callers_surroundings()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._job = pickle.loads(new_config["job"])
        self._attempt: Attempt | None = None
        self._must_exit = False
        return True

    def step(self) -> dict[str, Any]:
        if self._must_exit:  # the last batch is stored by now
            end_children()
            os._exit(1)
        self._attempt = self._attempt or Attempt(self._job, has_gpu=bool(ray.get_gpu_ids()))
        events, is_last = self._attempt.next_events()
        self._must_exit = is_last and self._attempt.spoilt_process
        # As bytes, because Tune flattens a result and acts on keys such as `done`.
        return {"events": pickle.dumps(events), "done": is_last and not self._must_exit}


def _take_up_callers_surroundings() -> None:
    """Studies see the user's home folder and import path, not those of Ray's process."""
    caller = json.loads(os.environ["SWEEP_CALLER"])
    os.environ["HOME"] = caller["home"]
    sys.path += [folder for folder in caller["path"] if folder not in sys.path]
