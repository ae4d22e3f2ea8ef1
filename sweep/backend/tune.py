"""A Tune experiment that asks the driver what to run and tells it what happens.

Tune places trials and reuses actors. Retries and resuming belong to the scheduler,
because `Tuner.restore` reruns finished trials after a kill. A Tune trial is only a ticket: it gets
its job once it has a worker, so that an adaptive search knows as much as it can by then.
"""

import os
import pickle
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from sweep.backend import nodes, private
from sweep.backend.actor import Actor, Spread
from sweep.backend.protocol import Avoid, Census, Lose, Receive, Reply, Request, Reserve, Take
from sweep.backend.resources import MAX_PENDING, Allotment
from sweep.worker.failure import LOW_MEMORY
from sweep.worker.job import Job

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # nothing reads Tune's own snapshots
    "TUNE_RESULT_BUFFER_LENGTH": "1",  # a worker's next step must mean that the last was stored
}
_CENSUS_SECONDS = 2


def run_experiment(connection: Connection, scratch: Path, share: Allotment) -> None:
    # Pending trials are the demand that an autoscaler sees.
    pending = min(share.most_slots, MAX_PENDING)
    os.environ.update(_TUNE_SETTINGS, TUNE_MAX_PENDING_TRIALS_PG=str(pending))
    private.pass_on_no_variables()
    private.outlast_killed_workers()
    private.count_no_callbacks()
    driver = _Driver(connection)
    threading.Thread(target=_report_nodes, args=[driver], daemon=True).start()
    tune.run(
        Actor,
        search_alg=_Tickets(driver, share),
        callbacks=[_Messenger(driver)],
        num_samples=-1,
        reuse_actors=True,
        storage_path=str(scratch / "tune"),
        verbose=0,
    )


class _Driver:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turn = threading.Lock()
        self.nodes = nodes.live()
        """As it was last told."""

    def ask(self, request: Request[Reply]) -> Reply:
        with self._turn:
            self._connection.send(request)
            reply: Reply = self._connection.recv()
        return reply


def _report_nodes(driver: _Driver) -> None:
    is_waiting = False
    while True:
        time.sleep(_CENSUS_SECONDS)
        driver.nodes = nodes.live()
        is_waiting = driver.ask(Census(driver.nodes, nodes.launch_failure() if is_waiting else ""))


class _Tickets(Searcher):
    def __init__(self, driver: _Driver, share: Allotment) -> None:
        super().__init__()
        self._driver, self._share = driver, share

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if not self._driver.ask(Reserve(trial_id)):
            return None
        share, left_out = self._share, self._driver.ask(Avoid())
        if 0 < share.gpu < 1:
            fit = (node for node in self._driver.nodes if node.id not in left_out)
            Spread.cards = sorted(n.id for n in fit for _ in range(int(n.gpu)))
        return {"cpu": share.cpu, "gpu": share.gpu, "left_out": ",".join(left_out)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The callback has told the driver."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Messenger(tune.Callback):
    """What it sends to an actor arrives before Tune's next step, since calls keep their order."""

    def __init__(self, driver: _Driver) -> None:
        self._driver = driver
        self._jobs: dict[str, Job] = {}
        self._nodes: dict[str, str] = {}
        self._awaited: set[str] = set()

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._assign(trial)

    def _assign(self, trial: Trial) -> None:
        self._awaited.discard(trial.trial_id)
        if (job := self._driver.ask(Take(trial.trial_id))) == "later":
            self._awaited.add(trial.trial_id)
            private.actor_of(trial).wait.remote()
        elif job:  # or else the sweep is stopping
            self._jobs[trial.trial_id] = job
            private.actor_of(trial).assign.remote(job)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **_: Any
    ) -> None:
        ticket, reports = trial.trial_id, pickle.loads(result["reports"])
        result["reports"] = b""  # Tune keeps a trial's last result
        if ticket in self._awaited:
            self._assign(trial)
            return
        if ticket not in self._jobs:
            return
        self._nodes[ticket] = result["node"]
        if verdict := self._driver.ask(Receive(ticket, reports, result["node"])):
            private.actor_of(trial).obey.remote(verdict)
        if result["done"]:  # if its worker now dies, the trial's folder may be a retry's already
            del self._jobs[ticket], self._nodes[ticket]

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **_: Any
    ) -> None:
        private.forget(trial, trials)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        ticket, details = trial.trial_id, private.error_of(trial)
        job, node_id = self._jobs.pop(ticket, None), self._nodes.pop(ticket, None)

        def report() -> None:
            output: str | None = ""
            try:
                output = (
                    nodes.examine(node_id, job, LOW_MEMORY in details) if node_id and job else None
                )
            finally:  # or else the driver would wait for this trial for ever
                self._driver.ask(Lose(ticket, details, output))

        # Ray takes a while to give a node up, and the other trials should not wait for that.
        threading.Thread(target=report, daemon=True).start()
