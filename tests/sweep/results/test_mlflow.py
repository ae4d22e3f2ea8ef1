"""An experiment that another program wrote, and MLflow's copy of a report."""

import math
from pathlib import Path

import pandas as pd
import pytest

from analysis import analyze, read_table
from sweep.tracking.client import connect
from sweep.tracking.experiments import publish_report

NAME = "/Users/ana/théirs"


@pytest.fixture(scope="module")
def lab(shared_lab):
    client = shared_lab.client = connect()
    experiment = client.create_experiment(NAME, (shared_lab.folder / "artifacts").as_uri())
    runs = [("FA", "1e-3", 5), ("FA", "0.001", 7), ("OC", "0.1", 1), ("OC", "0.1", 3)]
    for at, (arch, rate, loss) in enumerate([*runs, *[("OC", "1", 90)] * 3]):
        tags = {"mlflow.source.name": "/home/ana/train.py"}
        run = client.create_run(experiment, start_time=at + 1, tags=tags).info.run_id
        client.log_param(run, "arch", arch)
        client.log_param(run, "learning rate", rate)
        client.log_metric(run, "ratio", math.inf)
        for step in range(3):
            client.log_metric(run, "val/loss", loss + 2 - step, step=step)
        client.set_terminated(run, {4: "FAILED", 5: "KILLED"}.get(at, "FINISHED"))
    client.delete_run(run)
    return shared_lab


def test_anyones_experiment_gets_a_report_with_curves(lab):
    asked = ["--set", "analysis.compare=arch", "--set", "analysis.outcomes=val/loss"]
    assert "leaves out 1 run deleted" in lab.call("analyze", NAME, *asked).stderr
    out = Path("Users-ana-théirs-report")
    (effect,) = pd.read_csv(out / "effects.csv").itertuples()
    assert (effect.n, effect.estimate, effect.se) == (4, pytest.approx(-4), pytest.approx(2))
    assert pd.read_csv(out / "excluded.csv")["reason"].tolist() == ["failed", "failed"]
    assert list(out.glob("figures/*curve*.png"))
    assert "/home/ana" not in (out / "runs.csv").read_text()


def test_parameters_are_numbers_again_and_infinity_is_infinite(lab, answered):
    result = answered(NAME, compare="learning rate", outcomes=["val/loss", "ratio"]).result
    assert result.arms == ("0.001", "0.1", "1")
    assert "ratio is infinite" in result.excluded["reason"].tolist()


def test_the_frame_of_search_runs_gives_the_same_as_a_file_too(lab, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", lab.client.tracking_uri)
    frame = mlflow.search_runs(experiment_names=[NAME])
    frame.to_csv("frame.csv")
    for runs in (frame, read_table("frame.csv")):
        result = analyze(runs, {"compare": "learning rate", "outcomes": ["val/loss"]})
        assert result.samples["val/loss"]["0.001"].sum() == 12
        assert result.effects.estimate[0] == pytest.approx(-4)


def test_a_misspelt_empty_or_deleted_experiment_is_refused(lab):
    assert f"Did you mean `{NAME}`?" in lab.refusal("analyze", "/Users/ana/theirs")
    empty = lab.client.create_experiment("empty")
    assert "has no runs" in lab.refusal("analyze", "empty")
    lab.client.delete_experiment(empty)
    assert f"mlflow experiments restore -x {empty}" in lab.refusal("analyze", "empty")


def test_mlflows_copy_of_a_report_loses_what_the_next_report_drops(lab):
    experiment = lab.client.create_experiment("copies", (lab.folder / "copies").as_uri())
    run = lab.client.create_run(experiment)
    lab.client.log_text(run.info.run_id, "plan", "plan.json")
    for report, files in {"first": ["f/a.png", "f/b.png", "t/a.md"], "next": ["f/a.png"]}.items():
        for file in files:
            lab.write(f"{report}/{file}", report)
        publish_report(lab.client, run, lab.folder / report)
    held = {path.name: path.read_text() for path in Path("copies").rglob("*.*")}
    assert held == {"plan.json": "plan", "a.png": "next"}
