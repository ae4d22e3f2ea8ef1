import json
import os
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import pytest
from typer.testing import CliRunner

from sweep.backend.local_backend import LocalBackend, this_machine
from sweep.cli import app
from sweep.driver import execution
from sweep.tracking import process as tracking_process
from sweep.worker.attempt import Attempt
from tests.sweep.bench import Bench
from tests.sweep.family import Family
from tests.sweep.nvidia import Nvidia

ANY_STUDY = "def train(params, trial):\n    return {}\n"


class Lab:
    """A user's folder, with a store in it."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "store"
        self.children = []
        self.wrapper = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def sweep(self, text="", study=ANY_STUDY):
        self.write("study.py", study)
        self.write("s.yaml", "study: study.py:train\n" + textwrap.dedent(text).lstrip("\n"))

    def environment(self, **extra):
        usual = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
        # Two slots on any machine, and no GPU unless a test declares one.
        resources = json.dumps({"CPU": 2, "GPU": 0})
        # A trial that signals to its test does so in LAB, and not in its own working folder.
        own = {"SWEEP_HOME": str(self.home), "LAB": str(self.folder)}
        return usual | own | {"RAY_OVERRIDE_RESOURCES": resources} | extra

    def call(self, *arguments):
        """In this process, which is quick. Here and in `sweep.run`, trials run without Ray."""
        return CliRunner().invoke(app, list(arguments), catch_exceptions=False)

    def expect(self, *arguments, code=0, meanwhile=None):
        """`meanwhile` is a shell command for when the first attempt has ended."""
        due, usual = [meanwhile] * bool(meanwhile), Attempt.next_batch

        def next_batch(attempt):
            batch = usual(attempt)
            if attempt.is_over and due:
                subprocess.run(due.pop(), shell=True, check=True, cwd=self.folder)
            return batch

        with mock.patch.object(Attempt, "next_batch", next_batch):
            result = self.call(*arguments)
        assert (result.exit_code, due) == (code, []), result.output
        return result

    def json(self, *arguments):
        result = self.call(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments):
        result = self.call(*arguments)
        assert (result.exit_code, result.stdout) == (2, ""), result.output
        return result.stderr

    def start(self, *arguments, program=("-P", "-m", "sweep"), **environment):
        child = subprocess.Popen(
            [*self.wrapper, sys.executable, *program, *arguments],
            cwd=self.folder,
            env=self.environment(**environment),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.children.append(child)
        return child

    def run(self, *arguments, code=0, **options):
        """In a process of its own and without --local on the real Ray, as a user would."""
        child = self.start(*arguments, **options)
        stdout, stderr = child.communicate(timeout=600)
        assert child.returncode == code, stderr
        return subprocess.CompletedProcess(arguments, child.returncode, stdout, stderr)

    def wait_until(self, condition):
        for _ in range(3000):
            if found := condition():
                return found
            time.sleep(0.1)
        pytest.fail("what the test waited for never happened")

    def mlflow(self):
        from sweep.tracking.client import MlflowClient

        return MlflowClient(f"sqlite:///{self.home}/mlflow.db")

    def mlflow_runs(self, name="s"):
        if not (self.home / "mlflow.db").exists():
            return []
        experiment = self.mlflow().get_experiment_by_name(name)
        return self.mlflow().search_runs([experiment.experiment_id]) if experiment else []

    def curve(self, run, name):
        history = self.mlflow().get_metric_history(run.info.run_id, f"curve/{name}")
        return sorted((point.step, point.value) for point in history)

    def artifact(self, run, name):
        return Path(self.mlflow().download_artifacts(run.info.run_id, name))

    def close(self):
        for child in self.children:
            if child.poll() is None:
                with suppress(psutil.Error):
                    for process in psutil.Process(child.pid).children(recursive=True):
                        process.kill()
                child.kill()
                child.wait()


def _without_ray(log, scratch, threads, address):
    """A start of Ray costs 20 CPU-seconds."""
    return LocalBackend(scratch, this_machine("auto"))


@contextmanager
def _in_a_thread(connection, folder, output):
    """A process of its own would import MLflow again, for three seconds."""
    threading.Thread(target=tracking_process.serve, args=[connection, folder], daemon=True).start()
    yield


def _lab_in(folder):
    lab = Lab(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(execution, "RayBackend", _without_ray)
        patch.setattr(tracking_process, "_child", _in_a_thread)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        for name in ("SWEEP_HOME", "LAB", "RAY_OVERRIDE_RESOURCES"):
            patch.setenv(name, lab.environment()[name])
        yield lab
    lab.close()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


@pytest.fixture
def bench(lab, tmp_path_factory):
    bench = Bench(lab, tmp_path_factory.mktemp("node"))
    yield bench
    bench.worker.close()


@pytest.fixture
def without_report(monkeypatch):
    monkeypatch.setattr("sweep.driver.run._report", lambda *_: None)
    monkeypatch.setattr("sweep.driver.backfill._report", lambda *_: False)
    monkeypatch.setattr("sweep.tracking.backlog.publish_report", lambda *_: None)


@pytest.fixture
def trials_alone(without_report, monkeypatch):
    """Without the report and the copy to MLflow, which are most of a short sweep's time."""
    monkeypatch.setattr(tracking_process.SyncProcess, "follow", lambda *_: None)


@pytest.fixture
def nvidia(lab, monkeypatch, tmp_path_factory):
    nvidia = Nvidia(lab, monkeypatch, tmp_path_factory.mktemp("nvidia"))
    yield nvidia
    nvidia.close()


@pytest.fixture
def family(lab):
    family = Family(lab)
    yield family
    family.kill()


@pytest.fixture
def lab(tmp_path):
    yield from _lab_in(tmp_path)


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    """For the tests of one module that look at the same finished sweep."""
    yield from _lab_in(tmp_path_factory.mktemp("lab"))
