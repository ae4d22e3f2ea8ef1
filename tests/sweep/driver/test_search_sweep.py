"""One adaptive, pruned sweep on Ray, which is killed, resumed and measured again."""

import json
import shutil
from collections import Counter
from types import SimpleNamespace

import optuna
import pandas as pd
import pytest
import yaml

import sweep

pytestmark = pytest.mark.slow

STUDY = """
import os, time
from dataclasses import dataclass
from pathlib import Path

from sweep.study import DataInfo

@dataclass
class Params:
    arm: str
    x: float
    corpus: str
    momentum: float = 0.0

def resolve(params):
    return params | {"corpus": params["corpus"].upper()}

def describe_data(params):
    return DataInfo(checksum=params.corpus)

def prepare(all_params, dir):
    note("prepared")
    for params in all_params:
        (dir / params.corpus).write_text("0")

def note(line):
    with open("notes.txt", "a") as notes:
        print(line, file=notes)

def train(params: Params, trial):
    os.chdir(os.environ["LAB"] + "/work")
    note(f"{params.arm} {trial.seed} {params.x}")
    if Path("hold").exists() and len(Path("notes.txt").read_text().splitlines()) > 25:
        note("holding")
        time.sleep(3600)
    if 0.47 < params.x < 0.49:  # as in the second draw
        raise ValueError("unlucky")
    error = abs(params.x - {"A": 0.2, "B": 0.6}[params.arm])
    error += float((trial.prepared / params.corpus).read_text())
    diverges = params.x > 0.75  # after a curve too good to prune, whatever has finished by then
    for step in range(8):
        trial.log(step, {"error": (0 if diverges else error) + 7 - step})
    return {"error": float("nan") if diverges else error}

def twice(params, trial):
    return {"twice": 2 * params.x}
"""
FILE = """
study: study.py:train
seed: 3
search: tpe
objective: {metric: error, goal: minimize}
pruning: {warmup: 2}
samples: 18
retries: 0
grid: {arm: [A, B]}
random:
  x: {low: 0, high: 1}
  corpus: [news, web]
  momentum: [0.5, 0.9]
when: {momentum: {arm: B}}
"""


@pytest.fixture(scope="module")
def story(shared_lab):
    lab = shared_lab
    lab.write("work/study.py", STUDY)
    lab.write("work/s.yaml", FILE)
    hold, notes = lab.write("work/hold", ""), lab.write("work/notes.txt", "")
    # A relative store, while each suggestion is checked in the study's own folder.
    child = lab.start("run", "work/s.yaml", SWEEP_HOME="store")
    lab.wait_until(lambda: "holding" in notes.read_text() or child.poll())
    assert child.poll() is None, child.stderr.read()
    child.kill()
    child.wait()
    killed, before = sweep.runs("s"), notes.read_text()
    hold.unlink()
    resumed = lab.expect("run", "work/s.yaml", code=1)
    lab.expect("backfill", "s", "--with", "work/study.py:twice")
    journal = (lab.home / "sweeps/s/journal.jsonl").read_text().splitlines()[1:]
    return SimpleNamespace(
        lab=lab,
        killed=killed,
        runs=sweep.runs("s"),
        stderr=resumed.stderr,
        notes=notes.read_text().splitlines(),
        notes_after=notes.read_text().removeprefix(before).splitlines(),
        events=[json.loads(line) for line in journal],
    )


def test_each_trial_is_suggested_once_and_before_it_starts(story):
    for key in story.runs.trial:
        kinds = [event["event"] for event in story.events if event.get("trial") == key]
        assert kinds[:2] == ["suggested", "started"]
        assert kinds.count("suggested") == 1


def test_a_killed_search_keeps_its_suggestions_and_repeats_no_values(story):
    suggested = story.killed.dropna(subset="x")
    assert "pending" in set(suggested.status)
    assert len(suggested) < len(story.runs)
    assert list(story.runs.x[suggested.index]) == list(suggested.x)
    assert not story.runs.duplicated(["arm", "x"]).any()


def test_finished_and_pruned_trials_never_run_again(story):
    settled = story.killed[story.killed.status.isin(["finished", "pruned"])]
    assert set(settled.status) == {"finished", "pruned"}
    assert not {f"{r.arm} {r.seed} {r.x}" for r in settled.itertuples()} & set(story.notes_after)


def test_the_table_holds_what_the_study_was_given(story):
    given = {line for line in story.notes if line not in ("holding", "prepared")}
    assert given == {f"{r.arm} {r.seed} {r.x}" for r in story.runs.itertuples()}
    assert set(story.runs.corpus) == {"NEWS", "WEB"}
    drawn = story.runs.dropna(subset="momentum")
    assert drawn.groupby("arm").momentum.agg(set).to_dict() == {"B": {0.5, 0.9}}


def test_each_arm_spends_an_equal_budget_despite_errors_and_nan(story):
    runs = story.runs
    assert Counter(runs.arm[runs.status != "pending"]) == {"A": 18, "B": 18}
    assert set(runs.status[runs.x.between(0.47, 0.49)]) == {"failed"}
    assert set(runs.status[runs.x > 0.75]) == {"failed"}


def test_a_pruned_trial_stops_at_the_warmup_with_its_curve_and_no_results(story):
    pruned = story.runs[story.runs.status == "pruned"]
    assert pruned.error.isna().all()
    assert story.lab.json("status", "s")["counts"]["pruned"] == len(pruned)
    runs = story.lab.mlflow_runs()
    tagged = [run for run in runs if run.data.tags["sweep.status"] == "pruned"]
    assert {run.data.tags["sweep.trial"] for run in tagged} == set(pruned.trial)
    assert {run.info.status for run in tagged} == {"KILLED"}
    assert min(len(story.lab.curve(run, "error")) for run in tagged) == 3


def test_mlflow_has_one_run_for_each_trial_with_its_suggested_values_and_data(story):
    found = [
        (r.data.tags["sweep.trial"], float(r.data.params["x"]), r.data.tags["sweep.data"])
        for r in story.lab.mlflow_runs()
    ]
    runs = story.runs
    assert sorted(found) == sorted(zip(runs.trial, runs.x, runs.corpus, strict=True))
    assert not (story.lab.folder / "work/store").exists()


def test_mlflow_alone_gives_the_same_table(story, tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_HOME", str(shutil.copytree(story.lab.home, tmp_path / "copy")))
    shutil.rmtree(tmp_path / "copy/sweeps")
    pd.testing.assert_frame_equal(sweep.runs("s"), story.runs)


def test_prepare_runs_once_and_resuming_warns_of_no_change(story):
    assert story.notes.count("prepared") == 1
    assert "Warning" not in story.stderr


def test_backfill_measures_with_the_suggested_values(story):
    finished = story.runs[story.runs.status == "finished"]
    assert list(finished.twice) == list(2 * finished.x)
    assert story.runs.twice.count() == len(finished)


def test_best_prints_each_arm_s_best_as_a_block_to_paste(story):
    rows = story.runs.loc[story.runs.groupby("arm").error.idxmin()].sort_values("error")
    blocks = [block["fixed"] for block in yaml.safe_load_all(story.lab.call("best", "s").stdout)]
    assert [(b["arm"], b["x"]) for b in blocks] == list(zip(rows.arm, rows.x, strict=True))
    assert f"The best trial's error is {story.runs.error.min():.3g}." in story.stderr
    worst = story.lab.json("best", "s", "--metric", "twice", "--goal", "maximize")[0]
    assert worst["value"] == story.runs.twice.max()
    assert "Did you mean" in story.lab.refusal("best", "s", "--metric", "eror")


def test_optuna_reads_the_export_as_a_study_for_each_arm(story):
    assert story.lab.call("export", "s", "--out", "s.db").exit_code == 0
    states = {"finished": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}
    for arm, runs in story.runs.groupby("arm"):
        study = optuna.load_study(study_name=f"s arm={arm}", storage="sqlite:///s.db")
        assert [t.params["x"] for t in study.trials] == list(runs.x)
        assert [t.state.name for t in study.trials] == list(runs.status.map(states))
        assert study.best_value == runs.error.min()
        assert study.best_trial.intermediate_values[7] == pytest.approx(study.best_value)


def test_an_export_replaces_only_an_earlier_export(story):
    for _ in range(2):
        assert story.lab.call("export", "s", "--out", "again.db").exit_code == 0
    assert "overwrite" in story.lab.refusal("export", "s", "--out", "store/mlflow.db")
