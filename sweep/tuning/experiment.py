"""A Tune experiment that asks the driver what to run and tells it what happens.

Tune places trials and reuses actors. Retries, checkpoints and resuming belong to the driver,
because `Tuner.restore` reruns finished trials after a kill.
"""

import os
import pickle
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from sweep.tuning.worker import Worker

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # nothing reads Tune's own snapshots
    "TUNE_RESULT_BUFFER_LENGTH": "1",  # a worker's next step must mean that the last was stored
}


def run_experiment(driver: Connection, scratch: Path) -> None:
    ray.init(address="local", include_dashboard=False, _temp_dir=str(scratch))
    nodes = [node["Resources"] for node in ray.nodes()]  # type: ignore[no-untyped-call]
    driver.send([(node.get("CPU", 0), node.get("GPU", 0)) for node in nodes])
    cpu, gpu, slots = driver.recv()
    os.environ.update(_TUNE_SETTINGS, TUNE_MAX_PENDING_TRIALS_PG=str(slots))
    tune.run(
        Worker,
        search_alg=_DriverSearch(driver),
        callbacks=[_DriverCallback(driver)],
        num_samples=-1,
        resources_per_trial={"cpu": cpu, "gpu": gpu},
        reuse_actors=True,
        storage_path=str(scratch / "tune"),
        verbose=0,
    )


def _ask(driver: Connection, *request: Any) -> Any:
    driver.send(request)
    return driver.recv()


class _DriverSearch(Searcher):
    def __init__(self, driver: Connection) -> None:
        super().__init__()
        self._driver = driver

    def suggest(self, trial_id: str) -> dict[str, bytes] | None:
        job = _ask(self._driver, "next", trial_id)
        # As bytes, because Tune looks for keys of its own, such as `grid_search`, in a config.
        return {"job": pickle.dumps(job)} if job else None

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The callback has told the driver."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _DriverCallback(tune.Callback):
    def __init__(self, driver: Connection) -> None:
        self._driver = driver

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        _ask(self._driver, "started", trial.trial_id)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **_: Any
    ) -> None:
        _ask(self._driver, "events", trial.trial_id, pickle.loads(result["events"]))
        result["events"] = b""  # Tune keeps each trial's last result for good

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        _ask(self._driver, "lost", trial.trial_id, str(trial.get_error()))
