"""What happened, by witnesses other than the product: MLflow, and the study's own diaries."""

import json
from collections import namedtuple
from pathlib import Path

from tests.cluster.hosts import wait_until

Note = namedtuple("Note", "walker what step gpu node")


class Walkers:
    """The trials of project/walk.py, as the workers' disks show them."""

    def __init__(self, cluster):
        self._workers = cluster.workers

    def forget(self):
        self.release()
        for worker in self._workers:
            (worker.disk / "diary").unlink(missing_ok=True)

    def hold(self, first):
        """Make this walker and the later ones wait in mid-trial."""
        for worker in self._workers:
            (worker.disk / "hold.new").write_text(str(first))
            (worker.disk / "hold.new").replace(worker.disk / "hold.lock")

    def release(self):
        self.hold(first=99)

    def notes(self, what):
        diaries = [w for w in self._workers if (w.disk / "diary").exists()]
        lines = [(line, w) for w in diaries for line in (w.disk / "diary").read_text().splitlines()]
        return [note for line, w in lines if (note := Note(*json.loads(line), w)).what == what]

    def wait_for(self, number):
        """Until so many have come to wait."""
        wait_until(lambda: len(self.notes("waits")) >= number, f"{number} trials to wait")
        return sorted(self.notes("waits"), key=lambda note: note.walker)

    def beginnings(self):
        """For each walker, the step from which each of its attempts began."""
        steps = {}
        for note in self.notes("begins"):
            steps[note.walker] = sorted([*steps.get(note.walker, []), note.step])
        return steps


class Tracker:
    def __init__(self, uri):
        from mlflow import MlflowClient

        self._client = MlflowClient(uri)

    def runs(self, name):
        """Deleted ones too."""
        from mlflow.entities import ViewType

        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            return []
        return self._client.search_runs([experiment.experiment_id], run_view_type=ViewType.ALL)

    def finished(self, name):
        return [run for run in self.runs(name) if run.info.status == "FINISHED"]

    def walks(self, name):
        """Everything that a fault must leave as it is, with a row for each run."""
        runs = sorted(self.runs(name), key=lambda run: run.data.params["walker"])
        return [
            {
                "trial": run.data.tags["sweep.trial"],
                "seed": int(run.data.tags["sweep.seed"]),
                "status": (run.info.status, run.info.lifecycle_stage),
                "x": run.data.metrics.get("x"),
                "curve": self.curve(run, "x"),
                "files": [name for name in self.files(run) if name.startswith("step-")],
            }
            for run in runs
        ]

    def curve(self, run, name):
        points = self._client.get_metric_history(run.info.run_id, f"curve/{name}")
        return sorted((point.step, point.value) for point in points)

    def files(self, run):
        return sorted(file.path for file in self._client.list_artifacts(run.info.run_id))

    def file(self, run, name, folder):
        return Path(self._client.download_artifacts(run.info.run_id, name, str(folder)))
