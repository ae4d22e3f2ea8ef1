"""The study through the command line, with Ray and MLflow."""

import pandas as pd
import pytest

from tests.sweep.conftest import lab  # noqa: F401

SMALL = ["fixed.data=generated", "fixed.max_items=2", "fixed.epochs=2", "samples=2"]
SMALL += ["grid.variant=[basic]", "grid.beta=[1, 32]", "grid.z=[3]"]


def settings(*pairs):
    return [part for pair in pairs for part in ("--set", pair)]


def test_the_bundled_grid_runs_to_mlflow_and_a_report(lab, tiny_encoder):  # noqa: F811
    done = lab.run("run", "blm-grid", *settings(*SMALL, f"fixed.encoder={tiny_encoder}"))
    assert done.stderr.count("Embedding with") == 1
    assert "Warning" not in done.stderr
    report = lab.home / "sweeps" / "blm-grid" / "report"
    runs, tracked = pd.read_csv(report / "runs.csv"), lab.mlflow_runs("blm-grid")
    assert sorted(runs["beta"]) == [1, 1, 32, 32]
    assert sorted(run.data.metrics["kl_3"] for run in tracked) == pytest.approx(
        sorted(runs["kl_3"])
    )
    assert [step for step, _ in lab.curve(tracked[0], "validation_accuracy")] == [1, 2]
    page = (report / "report.html").read_text()
    assert "No context: the answer fewest edits from the others" in page
    figures = " ".join(file.name for file in (report / "figures").glob("*.png"))
    assert all(name in figures for name in ("heat-maps", "clause", "figure-6", "figure-7"))


def test_a_missing_model_is_refused_before_any_trial(lab):  # noqa: F811
    message = lab.refusal("run", "blm-grid", *settings(*SMALL, "fixed.encoder=./absent"))
    assert "./absent is not a folder with a config.json" in message
    assert not list(lab.home.glob("sweeps/*/trials/*"))


@pytest.mark.parametrize(("name", "trials"), [("demo", 16), ("grid", 81), ("paper", 108)])
def test_a_bundled_sweep_plans_without_data_or_models(lab, name, trials):  # noqa: F811
    assert len(lab.json("plan", f"blm-{name}")) == trials
