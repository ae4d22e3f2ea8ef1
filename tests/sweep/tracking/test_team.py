"""Colleagues and scripts on one real MLflow server."""

import shutil

import mlflow
import pandas as pd
import pytest

import sweep
from sweep.tracking.client import MlflowClient
from tests.sweep.tracking.test_servers import served

REGISTERING = """
    import mlflow, os, sys
    from sklearn.linear_model import LinearRegression
    with mlflow.start_run(experiment_id=os.environ.get("MLFLOW_EXPERIMENT_ID")):
        model = LinearRegression().fit([[0], [1]], [0, int(sys.argv[1])])
        names = {"name": "m", "registered_model_name": "mine"}
        info = mlflow.sklearn.log_model(model, **names, pip_requirements=[])
        again = mlflow.sklearn.load_model(f"models:/mine/{info.registered_model_version}")
        mlflow.log_metric("loss", again.coef_[0] / model.coef_[0] / 2)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    yield from served(tmp_path_factory.mktemp("server"))


@pytest.fixture
def team(server, lab, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server}")
    monkeypatch.setenv("no_proxy", "*")
    return MlflowClient(f"http://127.0.0.1:{server}")


@pytest.mark.slow
def test_two_people_s_sweeps_of_one_name_both_stay_and_are_not_pooled(lab, team, monkeypatch):
    for user, score in (("ada", 1), ("bo", 2), ("ada", 1)):
        monkeypatch.setenv("LOGNAME", user)
        monkeypatch.setenv("SWEEP_HOME", str(lab.folder / user / "store"))
        lab.write(f"{user}/a.py", f"def train(params, trial):\n    return {{'y': {score}}}")
        lab.write(f"{user}/s.yaml", "study: a.py:train\nsamples: 2")
        assert ("these runs go to `s@" in lab.expect("run", f"{user}/s.yaml").stderr) == (
            user == "bo"
        )
    every = [each.experiment_id for each in team.search_experiments()]
    runs = [run for run in team.search_runs(every, run_view_type=3) if run.data.metrics]
    found = {(r.info.experiment_id, r.data.tags["mlflow.user"], r.data.metrics["y"]) for r in runs}
    assert [run.info.lifecycle_stage for run in runs] == ["active"] * 4
    assert [each[1:] for each in sorted(found)] == [("ada", 1), ("bo", 2)]
    assert len({each[0] for each in found}) == 2

    monkeypatch.setenv("SWEEP_HOME", str(lab.folder / "none"))
    rows = [line.split() for line in lab.refusal("analyze", "s").splitlines()[1:]]
    names = {row[3]: row[0] for row in rows}  # NAME Run by USER on HOST.
    assert {u: sweep.runs(name)["y"].tolist() for u, name in names.items()} == {
        "ada": [1, 1],
        "bo": [2, 2],
    }
    lab.expect("analyze", *names.values(), "--out", "both")
    assert set(pd.read_csv(lab.folder / "both/runs.csv")["y"]) == {1, 2}


def predictions(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    versions = MlflowClient(uri).search_model_versions("name = 'mine'")
    models = [mlflow.sklearn.load_model(f"models:/mine/{each.version}") for each in versions]
    return sorted(round(model.predict([[1]])[0]) for model in models)


@pytest.mark.slow
def test_a_registered_model_loads_after_the_sweep_and_its_store_are_gone(lab, team, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", team.create_experiment("theirs"))
    lab.write("a.py", REGISTERING)
    lab.write("reg.yaml", "command: python a.py {slope}\ngrid: {slope: [2, 3]}\nretries: 0")
    assert "Warning" not in lab.expect("run", "reg.yaml").stderr
    assert sweep.runs("reg")["loss"].tolist() == [0.5, 0.5]
    lab.expect("delete", "reg", "--mlflow", "--yes")
    shutil.rmtree(lab.home)
    assert predictions(team.tracking_uri, monkeypatch) == [2, 3]


@pytest.mark.slow
def test_without_a_server_it_is_in_the_store_s_registry_and_moves_with_it(lab, monkeypatch):
    lab.write("a.py", REGISTERING)
    lab.write("s.yaml", "command: python a.py {slope}\ngrid: {slope: [2, 3]}\nretries: 0")
    assert "no lasting registry" in lab.expect("debug", "s.yaml").stderr
    assert "Warning" not in lab.expect("run", "s.yaml").stderr
    monkeypatch.setenv("SWEEP_HOME", str(moved := lab.home.rename(lab.folder / "moved")))
    assert "none to run" in lab.expect("run", "s.yaml").stderr
    assert predictions(f"sqlite:///{moved}/mlflow.db", monkeypatch) == [2, 3]
