"""Named `cells`, and the means of curves, from the sweep file to the main table."""

import shutil

import pandas as pd
import pytest

import sweep
from analysis.report.attachments import Attachments, Image

STUDY = """
    def train(params, trial):
        assert params.keys() <= {"norm", "width", "lr"}
        top = params["width"] + 50 * params.get("norm", True) - abs(params["lr"] - params["width"])
        for step in range(1, 21):
            trial.log(step, {"acc": top + step + trial.seed % 7})
"""
CELLS = "cells: {Full: {}, No norm: {norm: false}}\n"
REST = """
grid: {width: [2, 1], lr: [1, 2]}
objective: {metric: tail/acc, goal: maximize}
"""
ASKED = "confirm: {samples: 2}\nanalysis: {compare: cell, by: width}"


@pytest.mark.slow
def test_an_ablation_is_tuned_on_a_curves_tail_and_named_in_the_main_table(lab, monkeypatch):
    figures = {}

    def keep(_, title, figure, *formats):
        figures[title] = figure
        return Image("", title, 1)

    monkeypatch.setattr(Attachments, "figure", keep)
    lab.sweep(CELLS + REST + ASKED, STUDY)
    lab.expect("run", "s.yaml")
    runs = sweep.runs("s")
    full = runs.query("stage == 'confirm' and cell == 'Full'")
    assert (full.lr == full.width).all()
    assert (full["tail/acc"] - full.seed % 7).tolist() == [71.5, 70.5] * 2
    assert "area/acc" not in runs
    names = {run.info.run_name: run.data for run in lab.mlflow_runs()}
    logged = names["cell=Full width=2 confirm #0"]
    assert (logged.params["cell"], logged.metrics["tail/acc"]) == ("Full", full["tail/acc"].iloc[0])

    lines = (lab.home / "sweeps/s/report/tables/main.tex").read_text().splitlines()
    header, *rows = (line.split(" & ") for line in lines if " & " in line)
    assert (header[:3], [row[0] for row in rows]) == (["cell", "2", "1"], ["Full", "No norm"])
    _, settings = figures["Tuned by width"].axes
    assert settings.lines[0].get_xydata().tolist() == [[1, 1], [2, 2]]
    assert figures["Scaled curve"].axes[0].lines[0].get_ydata()[-1] > 0.9
    assert figures["Performance profile"].axes[0].lines[0].get_ydata()[[0, -1]].tolist() == [1, 0]

    shutil.rmtree(lab.home / "sweeps")
    lab.expect("analyze", "s", "--set", "analysis.outcomes=[area/acc]", "--out", "a")
    again = pd.read_csv("a/runs.csv")
    assert again["area/acc"].tolist() == (runs["tail/acc"] - 9).tolist()


@pytest.mark.parametrize("search", ["", "search: tpe\nrandom: {x: [1, 2]}"])
def test_names_move_no_trials_key(lab, search):
    plans = []
    for cells in (CELLS, "cells: [{}, {norm: false}]\n"):
        lab.sweep(cells + REST + search, STUDY)
        plans.append(lab.json("plan", "s.yaml"))
    assert plans[0] == plans[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CELLS + REST + "fixed: {cell: lstm}", "the column `cell`, which is a parameter too"),
        ("cells: {a: {x: 1}, b: {x: 1}}", "cells.b: this setting is listed twice"),
        (CELLS + REST + "analysis: {compare: cell, baseline: Ful}", "Did you mean `Full`?"),
        (REST + "analysis: {by: width, scale: {'1': [0, 9]}}", "no entry for the task `2`"),
    ],
)
def test_a_bad_file_is_refused_before_it_runs(lab, text, message):
    lab.sweep(text, STUDY)
    assert message in lab.refusal("plan", "s.yaml")


def test_the_mean_of_a_curve_that_is_never_logged_stops_the_sweep(lab):
    lab.sweep(REST.replace("tail/acc", "tail/ac"), STUDY)
    assert "needs the curve `ac`. Its curves: acc." in lab.refusal("run", "s.yaml")
