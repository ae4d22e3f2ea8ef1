"""The Ray actor that makes attempts at trials, one after another."""

import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import ray
from ray import tune

from sweep.worker.imports import product_imports
from sweep.worker.processes import end_children
from sweep.worker.reaper import start_reaper

with product_imports():
    from sweep.worker.attempt import Attempt, Host
    from sweep.worker.job import Job


class Worker(tune.Trainable):
    """Each step hands Tune one batch of events."""

    def setup(self, config: dict[str, Any]) -> None:
        _take_up_callers_surroundings()
        start_reaper()
        self._node = ray.get_runtime_context().get_node_id()
        address = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        self._host = Host(address, bool(ray.get_gpu_ids()), node_scratch())

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        vars(self).pop("_attempt", None)  # if `assign` fails, its ending must not be sent again
        return True

    def assign(self, job: Job) -> None:
        self._attempt = Attempt(job, self._host)
        self._must_exit = False

    def prune(self) -> None:
        self._attempt.prune()

    def step(self) -> dict[str, Any]:
        if self._must_exit:  # the last batch is stored by now
            end_children()
            os._exit(1)
        events, is_last = self._attempt.next_events()
        self._must_exit = is_last and self._attempt.spoilt_process
        # As bytes, because Tune flattens a result and acts on keys such as `done`.
        done = is_last and not self._must_exit
        return {"events": pickle.dumps(events), "node": self._node, "last": is_last, "done": done}


def node_scratch() -> Path:
    """A folder that the workers of one node share, and that goes with Ray's own files."""
    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name(), "sweeplab")


def _take_up_callers_surroundings() -> None:
    """In a private Ray, studies see the user's home folder and import path, not Ray's."""
    if caller := json.loads(os.environ.get("SWEEP_CALLER", "{}")):
        os.environ["HOME"] = caller["home"]
        sys.path += [folder for folder in caller["path"] if folder not in sys.path]
