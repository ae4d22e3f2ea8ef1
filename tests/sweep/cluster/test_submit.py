"""What `submit` refuses and sends, against a stand-in dashboard. tests/cluster has the real one."""

import hashlib
import io
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest

from sweep.cluster.package import logins
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from tests.sweep.planted import among, lines_with, made_up

SECRET = "s3cret-s3cret"
NOWHERE = "--address=ray://unused"  # refused in its turn, so nothing is contacted


class Dashboard(BaseHTTPRequestHandler):
    def do_GET(self):
        job = {"type": "SUBMISSION", "submission_id": "j", "status": "RUNNING", "entrypoint": ""}
        if self.headers["Authorization"] != f"Bearer {SECRET}":
            self.answer({}, 403)
        elif self.path.startswith("/api/packages"):
            self.answer({}, 404)
        elif self.path.endswith("/logs"):
            self.answer({"logs": "Running entrypoint for job j: x\nRunning 2 at a time.\n"})
        else:
            self.answer(
                {"/api/version": {"ray_version": "2.61"}, "/api/jobs/": []}.get(self.path, job)
            )

    def do_PUT(self):
        self.server.package = ZipFile(io.BytesIO(self.body()))
        self.answer({})

    def do_POST(self):
        self.server.job = self.body().decode()
        self.answer({"job_id": "j", "submission_id": "j"})

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, content, code=200):
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def dashboard(lab):
    with HTTPServer(("127.0.0.1", 0), Dashboard) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.address = f"127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def submit(lab, address, *arguments, code=0, **environment):
    usual = {"RAY_AUTH_TOKEN": SECRET, "SWEEP_DATA": str(lab.folder / ".data"), "no_proxy": "*"}
    return lab.run("submit", *arguments, "--address", address, code=code, **usual | environment)


def test_the_job_carries_files_data_and_logins_and_shows_no_secret(lab, dashboard):
    lab.write(".data/words.txt", "words")
    checksum = hashlib.sha256(b"words").hexdigest()
    study = f"""
        from sweep.study import Dataset
        WORDS = Dataset("words", "words.txt", "", "{checksum}")
        def train(params, trial): ...
    """
    lab.sweep(study=study)
    done = submit(
        *(lab, dashboard.address, "s.yaml", "--set", "name=a $(b) c"),
        MLFLOW_TRACKING_URI=f"https://me:{SECRET}@mlflow.invalid",
        RAY_ADDRESS="ray://not-this-one",
    )
    assert set(dashboard.package.namelist()) == {
        *("sent-files/s.yaml", "sent-files/study.py", "sent-data/words.txt"),
        *("logins.json", "sitecustomize.py"),
    }
    assert b"a $(b) c" in dashboard.package.read("sent-files/s.yaml")
    assert SECRET.encode() in dashboard.package.read("logins.json")
    assert dashboard.package.getinfo("logins.json").external_attr >> 16 == 0o600
    assert "run 'a $(b) c' " in json.loads(dashboard.job)["entrypoint"]
    assert SECRET not in dashboard.job + done.stdout + done.stderr
    assert f"sweep status 'a $(b) c' --address http://{dashboard.address}" in done.stderr


def test_key_files_stay_behind_unless_named_and_variables_go_only_as_logins(lab, dashboard):
    made = made_up()
    lab.sweep("secrets: [MY_LOGIN]\nshared: [named.pem]\nfixed: {data: corpus}")
    left = {"credentials.json": "{}", "id_rsa": made["private key"], "conf/a.pem": ""}
    left |= {"wandb_key.txt": made["W&B"], "notes/hf.txt": made["Hugging Face"]}
    left |= {f"old/{n}.py": line for n, line in enumerate(lines_with(made).values())}
    for name, text in (
        left | {"named.pem": "", "corpus/1.json": f'"password": "{SECRET}"'}
    ).items():
        lab.write(name, text)
    said = submit(lab, dashboard.address, "s.yaml", MY_LOGIN=made["plain"]).stderr
    assert "Left out, for the secrets in them: conf/a.pem, credentials.json, id_rsa" in said
    package = {name: dashboard.package.read(name) for name in dashboard.package.namelist()}
    sent = {name.removeprefix("sent-files/") for name in package if "/" in name}
    assert sent == {"s.yaml", "study.py", "named.pem", "corpus/1.json"}
    assert json.loads(package.pop("logins.json"))["MY_LOGIN"] == made["plain"]
    assert among(made, b"".join(package.values()) + (said + dashboard.job).encode()) == set()
    assert "MY_LOGIN is not set" in lab.refusal("submit", "s.yaml", NOWHERE)


def test_the_head_gets_mlflow_s_workspace_login_and_certificates(lab, dashboard):
    lab.sweep(study="import only_on_the_cluster")
    mine = {"MLFLOW_TRACKING_URI": "https://mlflow.invalid", "MLFLOW_WORKSPACE": "nlp"}
    mine |= {"MLFLOW_TRACKING_AUTH": "kubernetes", "MLFLOW_TRACKING_INSECURE_TLS": "false"}
    certificate = {"MLFLOW_TRACKING_SERVER_CERT_PATH": str(lab.write(".ca/lab.crt", "ours"))}
    submit(lab, dashboard.address, "s.yaml", **mine, **certificate)
    dashboard.package.extractall(opened := lab.folder / "package")
    noting = f"import json, os\njson.dump(dict(os.environ), open('{lab.folder}/seen', 'w'))"
    lab.write("package/sent-files/study.py", noting)  # it has no `train`, so Ray is not looked for
    line = [sys.executable, "-m", "sweep.cluster.head", "run", "s", "sent-files/s.yaml"]
    assert subprocess.run(line, cwd=opened, capture_output=True).returncode == 2
    there = json.loads((lab.folder / "seen").read_text())
    assert there.items() >= mine.items()
    (copy,) = (Path(there[name]) for name in certificate)
    assert (copy.parent, copy.read_text(), opened.stat().st_mode & 0o777) == (opened, "ours", 0o700)


def test_a_study_that_needs_what_only_the_cluster_has_is_sent(lab, dashboard):
    lab.sweep(study="import only_on_the_cluster")
    assert "lacks `only_on_the_cluster`" in submit(lab, dashboard.address, "s.yaml").stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.yaml", "{study: study.py:train, grid: g.json}"),
        ("s.json", '{"study": "study.py:train", "grid": {"limit": [1, Infinity]}}'),
    ],
    ids=["nest grid", "JSON"],
)
def test_the_file_that_is_sent_plans_as_it_does_here(lab, dashboard, name, text):
    lab.sweep()
    lab.write("g.json", '{"limit": [1, Infinity]}')
    lab.write(name, text)
    submit(lab, dashboard.address, name, "--set", "samples=2")
    dashboard.package.extractall(lab.folder / "head")
    there = lab.json("plan", f"head/sent-files/{name}")
    assert [trial["params"]["limit"] for trial in there] == [1, "inf", 1, "inf"]
    assert there == lab.json("plan", name, "--set", "samples=2")


@pytest.mark.parametrize("token", ["wrong-wrong", "wrong\nwrong"])
def test_a_wrong_token_is_named_and_not_shown(lab, dashboard, token):
    lab.sweep()
    said = submit(lab, dashboard.address, "s.yaml", code=2, RAY_AUTH_TOKEN=token).stderr
    assert "the token in RAY_AUTH_TOKEN" in said
    assert "wrong" not in said


def test_a_port_where_nothing_listens_is_refused(lab):
    lab.sweep()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        said = submit(lab, address, "s.yaml", code=2).stderr
    assert f"no Ray dashboard answers at {address}" in said


@pytest.mark.parametrize(
    "address", ["auto", "", "ray://head:10001", "http://head:port", f"http://me:{SECRET}@head:8265"]
)
def test_what_is_no_dashboards_address_is_refused_unrepeated(lab, address):
    said = lab.refusal("status", "--address", address)
    assert said.startswith("Error: --address ")
    assert SECRET not in said


def test_a_bad_sweep_file_is_refused_before_any_contact(lab):
    lab.sweep("sampels: 2")
    assert "s.yaml, line 2" in lab.refusal("submit", "s.yaml", NOWHERE)


def test_a_file_of_weights_and_biases_is_pointed_to_import(lab):
    lab.write("w.yaml", "{method: grid, parameters: {lr: {values: [1]}}}")
    assert "sweep import w.yaml" in lab.refusal("submit", "w.yaml", NOWHERE)


def test_storage_in_the_folder_that_the_next_submission_replaces_is_refused(lab):
    lab.sweep("storage: checkpoints")
    assert "absolute path" in lab.refusal("submit", "s.yaml", NOWHERE)


def test_too_many_bytes_are_refused_with_the_largest_folder(lab):
    lab.sweep()
    for name in ("raw/a", "raw/b"):
        os.truncate(lab.write(name, ""), 60_000_000)
    said = lab.refusal("submit", "s.yaml", NOWHERE)
    assert "at most 100 MB. The largest: raw/ (120.0 MB)" in said
    lab.write(".sweepignore", "raw")
    assert "--address" in lab.refusal("submit", "s.yaml", NOWHERE)


def test_logins_go_as_whole_sets_and_only_where_they_apply():
    mine = {"MLFLOW_TRACKING_URI": "https://mlflow.invalid", "AWS_ACCESS_KEY_ID": "me"}
    assert logins(mine, "/shared")["MLFLOW_TRACKING_PASSWORD"] is None  # not the head's
    assert "AWS_ACCESS_KEY_ID" not in logins(mine, "/shared")
    assert logins(mine, "s3://bucket")["AWS_ACCESS_KEY_ID"] == "me"
    assert logins({"MLFLOW_TRACKING_URI": "sqlite:///here.db"}, "s3://bucket") == {}


def test_the_head_keeps_the_files_of_a_sweep_that_was_started_by_hand(lab):
    in_use = lab.write("store/submitted/s/study.py", "in use")
    lab.write("package/sent-files/study.py", "new")
    with holding(SweepFolder.named("s")):
        done = subprocess.run(
            [sys.executable, "-m", "sweep.cluster.head", "run", "s", "sent-files/s.yaml"],
            cwd=lab.folder / "package",
            capture_output=True,
            text=True,
        )
    assert (done.returncode, in_use.read_text()) == (2, "in use")
    assert "already being run" in done.stderr
