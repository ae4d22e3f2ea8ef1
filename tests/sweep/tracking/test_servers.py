"""A real MLflow server behind a proxy, which limits its rate or stands in for Databricks."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sweep.cluster.package import logins
from sweep.masking import Mask
from sweep.store.folder import COMPANION_SUFFIX
from sweep.tracking import location
from sweep.tracking.sync import Sync
from sweep.worker.processes import end_session
from tests.sweep.tracking.test_backlog import stored


def served(folder, *options):
    """Yields the port of a real server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = f"-m mlflow server --port {port} --workers 1 --backend-store-uri sqlite:///m.db"
    with subprocess.Popen(
        [sys.executable, *command.split(), *options],
        cwd=folder,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield port
        end_session(process.pid)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its artifacts are in a bucket that does not answer."""
    artifacts = ["--no-serve-artifacts", "--default-artifact-root", "s3://bucket"]
    yield from served(tmp_path_factory.mktemp("server"), *artifacts)


@pytest.fixture
def proxy(server, lab, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            proxy.logins.add(self.headers.get("Authorization"))
            status, content = proxy.answer(self.path), b"{}"
            if proxy.version and self.path == "/version":
                status, content = 200, proxy.version
            elif proxy.version and "logged-models" in self.path:
                status = 404
            elif proxy.version and re.search(rb'"key": "[^"]*:', body):
                status = 400
            if not status:
                connection = HTTPConnection("127.0.0.1", server)
                connection.request(
                    self.command, self.path, body, {"Content-Type": "application/json"}
                )
                status, content = (reply := connection.getresponse()).status, reply.read()
                connection.close()
            self.send_response(status)
            self.send_header("Retry-After", "2")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.uri, proxy.logins = f"http://127.0.0.1:{proxy.server_port}", set()
        proxy.version = None
        proxy.answer = lambda path: 403 if path.startswith("/bucket") else None
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        settings = {"MLFLOW_TRACKING_URI": proxy.uri, "MLFLOW_S3_ENDPOINT_URL": proxy.uri}
        settings |= {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "no_proxy": "*"}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield proxy
        proxy.shutdown()


def copied(server, lab, experiment, **options):
    from sweep.tracking.client import MlflowClient

    plan, folder = stored(lab, "a", **options)
    with Sync(folder) as sync:
        sync.check_access()
        sync.follow(plan, Mask())
    client = MlflowClient(f"http://127.0.0.1:{server}")
    (run,) = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    assert (run.info.status, run.data.metrics["y"]) == ("FINISHED", 2)
    return [point.step for point in client.get_metric_history(run.info.run_id, "curve/x")]


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_gets_every_point_and_is_left_alone_for_as_long_as_it_asks(
    server, proxy, lab, status
):
    batches, usual = [], proxy.answer

    def answer(path):
        if not path.endswith("log-batch"):
            return usual(path)
        batches.append((time.monotonic(), is_refused := len(batches) % 6 >= 3))
        return status if is_refused else None

    proxy.answer = answer
    steps = copied(server, lab, name := f"busy {status}", name=name, steps=6000)
    assert sorted(steps) == list(range(6000))
    waits = [later - at for (at, refused), (later, _) in zip(batches, batches[1:]) if refused]  # noqa: B905, RUF007
    assert len(waits) >= 6
    assert min(waits) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 500])
def test_a_server_that_is_busy_for_longer_than_the_client_retries_gets_everything_once(
    server, proxy, lab, monkeypatch, status
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    refusals = {"create": [status] * 2, "log-batch": [None, status, status, status]}

    def answer(path):
        left = refusals.get(path.rpartition("/")[2])
        return 403 if path.startswith("/bucket") else left.pop(0) if left else None

    proxy.answer = answer
    steps = copied(server, lab, name := f"long {status}", name=name, steps=3000)
    assert sorted(steps) == list(range(3000))


@pytest.mark.slow
def test_files_that_a_busy_server_refused_are_sent_before_the_end(server, proxy, lab, monkeypatch):
    from sweep.tracking.client import MlflowClient

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    for name in ("files", "files" + COMPANION_SUFFIX):
        MlflowClient(proxy.uri).create_experiment(name, "mlflow-artifacts:/files")
    answers = [503, 429, 429, 200]

    def answer(path):
        if "/mlflow-artifacts/artifacts/" not in path:
            return None
        return answers.pop(0) if path.endswith("/weights") else 200

    proxy.answer = answer
    copied(server, lab, "files", name="files", steps=1)
    assert not answers


@pytest.mark.parametrize("hangs", [False, True])
def test_a_dead_server_holds_up_neither_the_start_nor_the_end(lab, monkeypatch, capsys, hangs):
    monkeypatch.setattr("sweep.tracking.client._PATIENCE_SECONDS", 1)
    monkeypatch.setattr("sweep.tracking.sync._PATIENCE_SECONDS", 1 if hangs else 60)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    plan, folder = stored(lab, "a")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if hangs:
            dead.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{dead.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        began = time.monotonic()
        with Sync(folder) as sync:
            sync.check_access()
            sync.follow(plan, Mask())
        assert time.monotonic() - began < 15  # a request times out after 30 s
    assert "Run the sweep again" in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_a_server_whose_bucket_is_out_of_reach_gets_all_else(server, proxy, lab, capsys):
    assert copied(server, lab, "s", steps=3) == [0, 1, 2]
    assert "pip install boto3" in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_databricks_gets_its_token_and_an_absolute_name(server, proxy, lab, monkeypatch):
    settings = {"MLFLOW_TRACKING_URI": "databricks", "DATABRICKS_HOST": proxy.uri}
    for name, value in (settings | {"DATABRICKS_TOKEN": "t0ken"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SWEEP_EXPERIMENT_PREFIX", "/Users/me/")
    assert copied(server, lab, "/Users/me/s", steps=2) == [0, 1]
    assert "Bearer t0ken" in proxy.logins


@pytest.mark.slow
@pytest.mark.parametrize(("version", "key"), [(b"2.13.2", "mAP_0_5_0_95-"), (None, "mAP_0.5:0.95")])
def test_a_colon_in_a_name_is_kept_only_where_the_server_takes_it(proxy, lab, version, key):
    from sweep.tracking.client import MlflowClient

    proxy.version, name = version, f"colon {bool(version)}"
    study = "def train(params, trial):\n    trial.log(0, y := {'mAP_0.5:0.95': 0.25}); return y"
    lab.sweep(f"name: {name}\nfixed: {{'a:b': 1}}", study)
    lab.expect("run", "s.yaml")
    (run,) = MlflowClient().search_runs([MlflowClient().get_experiment_by_name(name).experiment_id])
    assert [value for each, value in run.data.metrics.items() if key in each] == [0.25, 0.25]


ARN = "arn:aws:sagemaker:eu-west-1:123456789012:mlflow-tracking-server/team"
AZURE = "azureml://region.api.azureml.invalid/mlflow/v1.0/subscriptions/s"


@pytest.mark.parametrize(
    ("uri", "login", "fix"),
    [
        ("databricks", "DATABRICKS_TOKEN", "Set SWEEP_EXPERIMENT_PREFIX"),
        (ARN, "AWS_SECRET_ACCESS_KEY", "pip install sagemaker-mlflow"),
    ],
)
def test_a_managed_service_is_a_server_whose_settings_are_passed_on(
    lab, monkeypatch, uri, login, fix
):
    given = {"MLFLOW_TRACKING_URI": uri, login: "secret", "SWEEP_EXPERIMENT_PREFIX": "/me/"}
    passed = logins(given | {"OTHER_TOKEN": "x"}, storage=None)
    assert {name: value for name, value in passed.items() if value} == given
    assert login not in logins({"MLFLOW_TRACKING_URI": uri}, storage=None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert location.is_server()
    lab.sweep()
    assert fix in " ".join(lab.refusal("run", "s.yaml").split())


def test_azure_is_refused_with_no_advice_that_would_break_the_install(lab, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", AZURE)
    lab.sweep()
    for command in (["run"], ["submit", "--address=ray://unused"]):
        said = lab.refusal(*command, "s.yaml")
        assert "needs an older MLflow" in said
        assert "pip install" not in said
