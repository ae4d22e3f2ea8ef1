import math
import shutil

import optuna
import pandas as pd
import pytest

import sweep
from analysis.best_step import at_best_step, curve_means
from analysis.spec import Objective
from sweep.store.curves import Curves

# With lr 0.1 the loss is 0.1 at epoch 2, and 1.35 in the end. With 0.01 it falls to 0.4.
STUDY = """
    import os
    def train(params, trial):
        with open(os.environ["LAB"] + "/calls", "a") as calls:
            calls.write("x")
        for epoch in range(8):
            loss = 0.1 + 0.05 * (epoch - 2) ** 2 if params["lr"] == 0.1 else 1.1 - 0.1 * epoch
            trial.log(epoch, {"val_loss": loss, "acc@1": 1 - loss / 2})
        return {"val_loss": loss}
"""
GRID = "grid: {lr: [0.1, 0.01]}\n"
RULE = "best_step: {metric: val_loss, goal: minimize}\n"
OBJECTIVE = "objective: {metric: best/val_loss, goal: minimize}\n"
WORST = "best_step={metric: acc@1, goal: minimize}"
NAN = math.nan


def best_of(goal="minimize", **curves):
    points = [(name, *point, 0) for name, curve in curves.items() for point in curve.items()]
    return at_best_step(Curves(points), Objective(metric="a", goal=goal))


@pytest.mark.parametrize(
    ("curve", "goal", "step"),
    [
        ({0: 3, 1: 1, 2: 2}, "minimize", 1),
        ({0: NAN, 1: 1, 2: 2, 3: NAN}, "maximize", 2),
        ({5: 1, 3: 1, 4: 1}, "maximize", 3),
        ({0: NAN}, "minimize", None),
    ],
)
def test_the_best_step_is_the_earliest_best_and_never_nan(curve, goal, step):
    assert best_of(goal, a=curve)["best/step"] == step


def test_each_curve_gives_its_last_value_at_or_before_the_best_step():
    found = best_of(a={10: 1, 20: 2}, b={9: 5, 3: 4, 11: 6}, late={11: 7}, step={10: 99})
    assert found == {"best/step": 10, "best/a": 1, "best/b": 5, "best/late": None}


def test_a_curves_tail_is_the_last_tenth_of_its_steps_however_they_are_spaced():
    curves = Curves(("a", step, value, 0) for step, value in {0: 1, 89: 2, 90: 3, 100: 6}.items())
    assert curve_means(curves, ["tail/a", "area/a", "tail/b"]) == {"tail/a": 4.5, "area/a": 3}


@pytest.fixture
def finished(lab):
    """The key is added once the sweep has finished."""
    lab.sweep(GRID, STUDY)
    lab.expect("run", "s.yaml")
    lab.sweep(GRID + RULE + OBJECTIVE, STUDY)
    lab.expect("run", "s.yaml")
    return lab


def metrics_of_the_overfitted(lab):
    (run,) = [run for run in lab.mlflow_runs() if run.data.params["lr"] == "0.1"]
    return run.data.metrics


def test_a_finished_sweep_gains_the_results_everywhere_without_training(finished):
    lab = finished
    assert (lab.folder / "calls").read_text() == "xx"
    (best,) = lab.json("best", "s")
    assert (best["params"], best["value"]) == ({"lr": 0.1}, 0.1)
    assert metrics_of_the_overfitted(lab)["best/step"] == 2
    lab.expect("export", "s", "--out", "s.db")
    study = optuna.load_study(study_name="s", storage="sqlite:///s.db")
    assert (study.best_value, len(study.best_trial.intermediate_values)) == (0.1, 8)
    lab.expect("export", "s", "--out", "s.csv")
    shutil.rmtree(lab.home / "sweeps")
    for runs in (pd.read_csv("s.csv"), sweep.runs("s")):
        assert runs["best/step"].tolist() == [2, 7]
        assert runs["best/acc@1"].tolist() == pytest.approx([0.95, 0.8])


def test_a_changed_or_removed_rule_leaves_no_old_value(finished):
    lab = finished
    lab.expect("run", "s.yaml", "--set", "best_step.metric=acc@1")
    assert sweep.runs("s")["best/step"].tolist() == [7, 0]
    assert metrics_of_the_overfitted(lab)["best/val_loss"] == 1.35
    lab.expect("run", "s.yaml")
    assert metrics_of_the_overfitted(lab)["best/val_loss"] == 0.1
    lab.sweep(GRID, STUDY)
    lab.expect("run", "s.yaml")
    assert math.isnan(metrics_of_the_overfitted(lab)["best/val_loss"])
    shutil.rmtree(lab.home / "sweeps")
    assert "best/step" not in sweep.runs("s")


def test_analyze_takes_another_rule_from_the_journal_or_mlflow_but_not_a_table(finished):
    lab = finished
    lab.write("spec.yaml", WORST.replace("=", ": ") + "\nanalysis: {outcomes: [best/val_loss]}")
    lab.expect("analyze", "s", "--spec", "spec.yaml", "--out", "a")
    shutil.rmtree(lab.home / "sweeps")
    lab.expect("analyze", "s", "--set", WORST, "--out", "b")
    for out in "ab":
        assert pd.read_csv(f"{out}/runs.csv")["best/step"].tolist() == [7, 0]
        assert "metric: acc@1" in (lab.folder / out / "runs.sweep.yaml").read_text()
    refusal = lab.refusal("analyze", "a/runs.csv", "--set", "best_step.goal=maximize")
    assert "needs the curves of a stored sweep" in refusal


def test_a_misspelt_curve_of_a_finished_sweep_is_refused_and_changes_nothing(finished):
    for command in (["run", "s.yaml"], ["analyze", "s"]):
        refusal = finished.refusal(*command, "--set", "best_step.metric=val_los")
        assert "Its curves: val_loss, acc@1. Did you mean `val_loss`?" in refusal
    assert sweep.runs("s")["best/step"].tolist() == [2, 7]


def test_a_curve_that_is_never_logged_stops_the_sweep_at_its_first_trial(lab):
    lab.sweep(GRID + RULE.replace("val_loss", "val_los") + "resources: {cpu: 2}", STUDY)
    refusal = lab.refusal("run", "s.yaml")
    assert "s.yaml, line 3: best_step.metric: a trial ended with no curve `val_los`" in refusal
    assert (lab.folder / "calls").read_text() == "x"


def test_an_objective_at_the_best_step_asks_for_the_key(lab):
    lab.sweep(OBJECTIVE + "fixed: {lr: 0.1}", STUDY)
    assert "add `best_step:" in lab.refusal("run", "s.yaml")


def test_a_search_and_its_pruning_go_by_the_best_step_without_a_warning(lab, monkeypatch):
    from sweep.scheduler.search import Tpe

    scores, candidates = {}, Tpe.candidates

    def watched(self, cell, draw, past):
        scores.update({tried.values["lr"]: score for tried in past for score in tried.scores})
        return candidates(self, cell, draw, past)

    monkeypatch.setattr(Tpe, "candidates", watched)
    search = """
        search: tpe
        samples: 11
        random: {lr: [0.1, 0.01]}
        pruning: {after: 20}
        resources: {cpu: 2}
        analysis: {outcomes: [best/acc@1]}
    """.replace("        ", "")
    lab.sweep(RULE + OBJECTIVE + search, STUDY)
    assert "Warning" not in lab.expect("run", "s.yaml").stderr
    assert scores == pytest.approx({0.1: 0.1, 0.01: 0.4})
