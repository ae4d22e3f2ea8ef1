"""One real sweep of a user's own study, and all that can be done with it afterwards."""

import math
import os
import re
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress

import pandas as pd
import pytest
import requests
from playwright.sync_api import expect

import sweep

STUDY = """
    import os, random
    from dataclasses import dataclass
    from pathlib import Path
    import numpy as np
    import agents, analysis  # the user's own

    @dataclass
    class Params:
        arm: str
        size: float
        seed: int
        limit: float = float("inf")

    def prepare(all_params, dir):
        with open("prepare-calls", "a") as calls:
            calls.write(f"{len(all_params)}\\n")
        (dir / "offset").write_text(Path("offset.txt").read_text())

    def train(params: Params, trial):
        import analysis as again
        import torch
        print("said by the study")
        for step in range(3):
            trial.log(step, {"score": np.float32(step), "odd (name)%": 1})
        (trial.dir / "sub").mkdir(exist_ok=True)
        (trial.dir / "sub" / "seed.txt").write_text(str(trial.seed))
        offset = float((trial.prepared / "offset").read_text())
        return {
            "score": params.size + offset * (params.arm == "<b>no"),
            "whose": agents.OWNER + again.OWNER,
            "random": [random.random(), np.random.rand(), torch.rand(1)],
            "pid": os.getpid(),
            "device": trial.device,
            "done": True,
            "F1@5 (%)": float("inf"),
            "long": "x" * 9000 if params.size > 0.5 else "x",
        }

    def measure(params, trial):
        return {"measured": int((trial.dir / "sub" / "seed.txt").read_text()), "no_value": None}
"""
FILE = """
    samples: 4
    fixed: {seed: 99}
    grid: {arm: [yes, <b>no]}
    random: {size: {low: 0, high: 1}}
    analysis: {compare: arm, baseline: yes, outcomes: [score]}
"""


@pytest.fixture(scope="module")
def lab(shared_lab):
    lab = shared_lab
    lab.sweep(FILE, STUDY)
    lab.write("offset.txt", "10")
    lab.write("mine.sweep.yaml", FILE)
    for name in ("agents", "analysis"):
        lab.write(f"{name}.py", f"OWNER = '{name[:2]}'")
    lab.write("sweep.py", "raise RuntimeError('not the product')")
    lab.first = lab.run("run", "s.yaml")
    return lab


def test_the_table_holds_every_planned_trial_with_its_own_values(lab):
    runs, plan = sweep.runs("s"), lab.json("plan", "s.yaml")
    assert " ".join(runs.columns[:8]) == "trial draw seed status arm size params.seed limit"
    assert runs["trial"].tolist() == [trial["trial"] for trial in plan]
    assert runs["score"].tolist() == (runs["size"] + [0, 10] * 4).tolist()
    assert runs["measured"].tolist() == [trial["seed"] for trial in plan]
    assert runs["no_value"].isna().all()
    same = runs[["status", "params.seed", "limit", "F1@5 (%)", "done", "device"]].drop_duplicates()
    assert same.to_numpy().tolist() == [["finished", 99, math.inf, math.inf, True, "cpu"]]


def test_the_study_imports_its_own_analysis_and_agents(lab):
    assert set(sweep.runs("s")["whose"]) == {"agan"}


def test_each_trial_has_a_process_of_its_own_and_its_draw_s_seed(lab):
    runs = sweep.runs("s")
    assert runs["pid"].nunique() == 8
    assert runs.groupby("draw")["random"].agg(lambda pair: len(set(map(str, pair)))).eq(1).all()
    assert runs["random"].map(str).nunique() == 4


def test_stdout_holds_the_comparison_and_stderr_plain_progress(lab):
    assert "10.0" in lab.first.stdout
    assert "finished" not in lab.first.stdout
    assert "[8/8 finished]" in lab.first.stderr
    assert not any(noise in lab.first.stderr for noise in ("\x1b", "INFO", "said by the study"))
    assert "Started a local Ray" in (lab.home / "sweeps/s/ray.log").read_text()


def test_mlflow_has_one_whole_run_for_each_trial(lab):
    table = sweep.runs("s").set_index("trial")
    runs = lab.mlflow_runs()
    assert sorted(run.data.tags["sweep.trial"] for run in runs) == sorted(table.index)
    for run in runs:
        row = table.loc[run.data.tags["sweep.trial"]]
        assert (run.info.status, run.info.run_name) == ("FINISHED", f"arm={row.arm} #{row.draw}")
        assert float(run.data.params["size"]) == row["size"]
        assert run.data.params["limit"] == "inf"
        assert run.data.metrics["score"] == row["score"]
        assert lab.curve(run, "score") == [(0, 0), (1, 1), (2, 2)]
        assert lab.artifact(run, "sub/seed.txt").read_text() == str(row["seed"])
        assert lab.artifact(run, "output.log").read_text() == "said by the study\n"
    assert not (lab.folder / "mlruns").exists()


def test_the_companion_experiment_holds_the_file_and_the_report(lab):
    (run,) = lab.mlflow_runs("s (sweep)")
    assert run.info.status == "FINISHED"
    assert lab.artifact(run, "sweep.yaml").read_text() == (lab.folder / "s.yaml").read_text()
    assert "&lt;b&gt;no" in lab.artifact(run, "report/report.html").read_text()


def test_a_moved_store_gives_the_same_table_from_mlflow_alone(lab, tmp_path, monkeypatch):
    expected = sweep.runs("s")
    moved = tmp_path / "a 100% new? place"
    shutil.copytree(lab.home, moved, ignore=shutil.ignore_patterns("sweeps"))
    monkeypatch.setenv("SWEEP_HOME", str(moved))
    (lab.home / "artifacts").rename(lab.home / "away")
    try:
        pd.testing.assert_frame_equal(sweep.runs("s"), expected)
    finally:
        (lab.home / "away").rename(lab.home / "artifacts")


@pytest.mark.parametrize("runs", ["s", "table.csv", "table.parquet"])
def test_analysis_needs_only_mlflow_or_an_export_and_loads_no_ray_or_torch(lab, tmp_path, runs):
    if runs != "s":
        assert lab.call("export", "s", "--out", runs).exit_code == 0
    script = """
import atexit, sys
atexit.register(lambda: print("loaded:", sorted({"ray", "torch"} & set(sys.modules))))
from sweep.cli import main
main()"""
    elsewhere = {"SWEEP_HOME": str(tmp_path / "empty")}
    if runs == "s":
        elsewhere["MLFLOW_TRACKING_URI"] = f"sqlite:///{lab.home}/mlflow.db"
    out = tmp_path / "out"
    done = lab.run("analyze", runs, "--out", str(out), program=["-P", "-c", script], **elsewhere)
    assert done.stdout == lab.first.stdout + "loaded: []\n"
    assert (out / "effects.csv").read_text() == (
        lab.home / "sweeps/s/report/effects.csv"
    ).read_text()
    assert {f.name for f in out.iterdir()} >= {
        "report.html",
        "runs.csv",
        "excluded.csv",
        "effects.csv",
    }


def test_another_spec_or_an_override_changes_the_analysis(lab):
    lab.write("spec.yaml", "analysis: {compare: arm, baseline: <b>no, outcomes: [score]}")
    lab.call("analyze", "s", "--spec", "spec.yaml", "--set", "analysis.keep.draw=[0, 2]")
    (effect,) = pd.read_csv("s-report/effects.csv").itertuples()
    assert (effect.level, effect.n, effect.estimate) == ("yes", 6, pytest.approx(-10))


def test_an_edit_to_the_analysis_block_that_was_not_used_is_pointed_out(lab):
    as_run = (lab.folder / "s.yaml").read_text()
    assert "--spec" not in lab.call("analyze", "s").stderr
    try:
        lab.write("s.yaml", as_run.replace("baseline: yes", "baseline: <b>no"))
        assert re.search(r"--spec\s+\S*s\.yaml", lab.call("analyze", "s").stderr)
        assert "--spec" not in lab.call("analyze", "s", "--spec", "s.yaml").stderr
    finally:
        lab.write("s.yaml", as_run)


def test_the_file_beside_a_table_is_renewed_until_the_user_edits_it(lab):
    export, report = ["export", "s", "--out", "kept/runs.csv"], ["analyze", "s", "--out", "kept"]
    beside = lab.folder / "kept/runs.sweep.yaml"
    for arguments in (report, export, export):
        assert lab.call(*arguments).exit_code == 0
    edited = beside.read_text() + "notes: [Run on the old cluster.]\n"
    beside.write_text(edited)
    assert "overwrite your kept/runs.sweep.yaml" in lab.refusal(*export)
    assert "is left as it is" in lab.call(*report).stderr
    assert beside.read_text() == edited


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["analyze", "ss"], "Did you mean `s`?"),
        (["status", "ss"], "Did you mean `s`?"),
        (["analyze", "absent.csv"], "absent.csv"),
        (["analyze", "s", "--set", "analysis.outcomes=[scroe]"], "Did you mean `score`?"),
        (["analyze", "s", "--set", "samples=2"], "only `analysis"),
        (["analyze", "s.yaml"], "--spec s.yaml"),
        (["export", "s", "--out", "mine.csv"], "overwrite your mine.sweep.yaml"),
        (["export", "s", "--out", "s.yaml"], ".csv"),
    ],
)
def test_bad_requests_about_stored_runs_are_refused(lab, arguments, cause):
    assert cause in lab.refusal(*arguments)


def test_running_again_trains_nothing_and_restores_what_was_deleted_in_mlflow(lab):
    before, runs = sweep.runs("s"), lab.mlflow_runs()
    lab.mlflow().delete_run(runs[0].info.run_id)
    lab.mlflow().delete_experiment(runs[0].info.experiment_id)
    assert "none to run" in lab.expect("run", "s.yaml").stderr
    pd.testing.assert_frame_equal(sweep.runs("s"), before)
    assert {run.info.run_id for run in lab.mlflow_runs()} == {run.info.run_id for run in runs}
    assert (lab.folder / "prepare-calls").read_text() == "8\n"


def test_resources_that_no_node_has_are_refused_and_the_plan_stays(lab):
    for request in ("resources.cpu=3", "resources.gpu=0.5"):
        message = lab.refusal("run", "s.yaml", "--set", "samples=5", "--set", request)
        assert f"{request.partition('=')[0]}: a trial asks for" in message
        assert "the largest has 2 CPU and 0 GPU" in message
    assert lab.json("status", "s")["total"] == 8


class Tunnel(socketserver.ThreadingTCPServer):
    """As `ssh -L` is: the same bytes, at another port."""

    daemon_threads, request_queue_size = True, 64

    def __init__(self, far):
        super().__init__(("127.0.0.1", 0), None)
        self.far, self.port = far, self.server_address[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.far)) as far:
            while content := (end := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                (far if end is near else near).sendall(content)

    def close(self):
        self.shutdown()
        self.server_close()


def assert_only_the_token_opens(address, token):
    session, runs = requests.Session(), "ajax-api/2.0/mlflow/experiments/get?experiment_id=0"
    session.trust_env = False

    def status(path, **headers):
        return session.get(f"{address}/{path}", headers=headers).status_code

    own = {"Authorization": f"Bearer {token}"}
    assert [status(runs), status(f"{runs}&token=é"), status(runs, **own)] == [401, 401, 200]
    assert status(runs, Origin="http://127.0.0.1:1", **own) == 403
    assert status("ajax-api/3.0/mlflow/%61ssistant/config", **own) == 403
    if os.geteuid() == 0:
        ask = f"exec 3<>/dev/tcp/127.0.0.1/{address.rpartition(':')[2]}; "
        ask += f"printf 'GET /{runs} HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3"
        assert "401" in subprocess.check_output(["bash", "-c", ask], user=65534, cwd="/", text=True)


def test_the_ui_lists_parameters_and_results_and_compares_two_runs(lab, page):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in lab.refusal("ui", "--port", str(port))
    ui = lab.start("ui", "--port", str(port))
    address, link = ui.stdout.readline().strip(), ui.stdout.readline().strip().removeprefix("s: ")
    address, _, token = address.partition("/?token=")
    assert (address, len(token)) == (f"http://127.0.0.1:{port}", 48)
    assert page.goto(address).status == 401
    assert_only_the_token_opens(address, token)
    tunnel = Tunnel(port)
    address, link = (text.replace(f":{port}", f":{tunnel.port}") for text in (address, link))
    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 2600, "height": 1000})
    page.goto(link)
    assert token not in page.url
    runs = sweep.runs("s").set_index(["arm", "draw"])
    for arm, draw in [("<b>no", 0), ("<b>no", 1)]:
        name = page.get_by_role("link", name=f"arm={arm} #{draw}")
        row_id = name.locator("xpath=ancestor::*[@row-id]").get_attribute("row-id")
        row = page.locator(f'[row-id="{row_id}"]')
        row.get_by_text(str(runs["size"][arm, draw]), exact=True).first.wait_for()
        numbers = map(float, re.findall(r"\d+\.\d+", " ".join(row.all_inner_texts())))
        assert pytest.approx(runs["score"][arm, draw], abs=0.01) in numbers
        row.get_by_label("toggle row selection").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 2 Runs").first.wait_for()
    page.get_by_text(str(runs["size"]["<b>no", 1])).first.wait_for()
    for again in (page.go_back, page.reload):
        again()
        page.locator(".ag-header-cell", has_text="size").first.wait_for()
    place = ui.stdout.readline().strip().removeprefix("s, report: ").partition("#")[2]
    link = page.get_by_role("link", name="Open the report")
    assert link.get_attribute("href") == f"#{place}"
    with page.expect_popup() as opened:
        link.click()
    opened.value.set_default_timeout(90_000)
    report = opened.value.frame_locator("iframe")
    report.locator("nav >> text=Method").click()
    expect(report.locator("#method")).to_be_in_viewport()

    run = lab.mlflow_runs()[0].info.run_id
    output = page.request.get(f"{address}/get-artifact?path=output.log&run_uuid={run}")
    assert output.text() == "said by the study\n"
    assert page.request.get(f"{address}/ajax-api/3.0/mlflow/assistant/config").status == 403
    tunnel.close()
    ui.send_signal(signal.SIGTERM)
    assert ui.wait(60) == 130
    with socket.socket() as probe:
        lab.wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) != 0)
