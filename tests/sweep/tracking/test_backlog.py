"""Copying a journal to the store's own MLflow: in what order, from where, and at what cost."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest

from sweep.masking import Mask
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from sweep.store.plan import Plan, PlannedTrial, known_trials, save_plan
from sweep.study import InputError
from tests.sweep.store.test_journal import finished, points, started

FILE = "objective: {metric: y, goal: maximize}\nanalysis: {compare: arm, outcomes: [z]}"


def stored(lab, keys="abcde", steps=0, name="s"):
    folder = SweepFolder.named(name)
    trials = [PlannedTrial(key, 0, 0, {"lr": key, "arm": key}, key) for key in keys]
    plan = Plan(name, FILE, "", "", "", "", False, {}, [], trials)
    with holding(folder) as journal:
        save_plan(plan, folder)
        for key in keys:
            lab.write(folder.path / "trials" / key / "files/weights", key * 1000)
            curve = points("x", range(steps), key)
            journal.record(started(key), curve, finished(key, results={"x": 0, "y": 2, "z": 1}))
    return plan, folder


def copy_all(plan, folder):
    from sweep.tracking.backlog import Backlog

    backlog = Backlog(plan, folder, Mask())
    while not backlog.catch_up():
        pass


def test_results_go_first_and_a_copy_that_was_cut_short_sends_no_point_twice(lab, monkeypatch):
    from sweep.tracking.client import MlflowClient

    plan, folder = stored(lab, "ab", steps=3000)
    sent, log_batch = [], MlflowClient.log_batch

    def three_at_a_time(client, run_id, metrics, *rest):
        if not allowance.pop():
            raise KeyboardInterrupt
        sent.extend(metric for metric in metrics if metric.key == "curve/x")
        log_batch(client, run_id, metrics, *rest)

    monkeypatch.setattr(MlflowClient, "log_batch", three_at_a_time)
    for _ in range(2):
        allowance = [False, True, True, True]
        with pytest.raises(KeyboardInterrupt):
            copy_all(plan, folder)
        runs = lab.mlflow_runs()
        assert [(run.info.status, run.data.metrics["y"]) for run in runs] == [("FINISHED", 2)] * 2
    allowance = [True] * 10
    copy_all(plan, folder)
    assert len(sent) == 6000
    assert [lab.curve(run, "x") for run in runs] == [[(n, n) for n in range(3000)]] * 2


def test_files_that_cannot_be_stored_keep_no_result_out_and_follow_later(lab, monkeypatch):
    plan, folder = stored(lab)
    with monkeypatch.context() as patch:
        refusal = Mock(side_effect=OSError("no boto3"))
        patch.setattr("sweep.tracking.runs.upload_files", refusal)
        patch.setattr("sweep.tracking.client.MlflowClient.log_text", refusal)
        with pytest.raises(InputError, match="no boto3\nIt gets everything but the files"):
            copy_all(plan, folder)
    assert [run.data.metrics["y"] for run in lab.mlflow_runs()] == [2] * 5
    copy_all(plan, folder)
    assert {lab.artifact(run, "weights").read_text()[0] for run in lab.mlflow_runs()} == set(
        "abcde"
    )


def test_files_that_are_always_refused_keep_no_others_out(lab, monkeypatch):
    plan, folder = stored(lab)
    refusals = Mock(side_effect=[OSError("too large")] * 4 + [None])
    monkeypatch.setattr("sweep.tracking.runs.upload_files", refusals)
    with pytest.raises(InputError, match="too large"):
        copy_all(plan, folder)
    assert refusals.call_count == 5


def test_a_file_is_stored_once_however_often_it_is_linked_and_survives_a_move(lab):
    plan, folder = stored(lab, "a")
    files = folder.path / "trials/a/files"
    (files / "best").symlink_to("weights")
    (files / "last").symlink_to(files / "weights")
    copy_all(plan, folder)
    artifacts = [
        path for path in lab.home.glob("artifacts/*/*/artifacts/*") if "." not in path.name
    ]
    assert sorted(path.name for path in artifacts) == ["best", "last", "weights"]
    assert all(p.samefile(files / "weights") and not p.is_symlink() for p in artifacts)
    shutil.rmtree(folder.path)
    assert lab.artifact(lab.mlflow_runs()[0], "last").read_text() == "a" * 1000


def test_the_view_shows_the_latest_plan_best_first_with_the_question_in_front(lab):
    from sweep.tracking.private import VIEW_TAG

    plan, folder = stored(lab, "abc")
    for trials in (plan.trials, plan.trials[1:], plan.trials[:2]):
        save_plan(latest := replace(plan, trials=trials), folder)
        copy_all(latest, folder)
        experiment = lab.mlflow().get_experiment_by_name("s")
        view = json.loads(json.loads(experiment.tags[VIEW_TAG])["state"])
        shown = lab.mlflow().search_runs([experiment.experiment_id], view["searchFilter"])
        assert sorted(run.info.run_name for run in shown) == [trial.label for trial in trials]
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`y`", False)
    assert [column[-3:-1].strip("`") for column in view["columnOrder"]] == [
        "rm",
        "z",
        "y",
        "lr",
        "x",
    ]


def test_only_the_plans_that_hold_a_wanted_trial_are_read(lab, monkeypatch):
    plan, folder = stored(lab, "ab")
    for count in range(1, 13):
        more = [PlannedTrial(str(n), n, 0, {}, f"in {count}") for n in range(count)]
        save_plan(replace(plan, trials=more if count < 12 else more[:1]), folder)
    monkeypatch.setattr(Plan, "from_json", read := Mock(wraps=Plan.from_json))
    found = known_trials(folder, ["0", "5"])
    assert ([trial.label for trial in found.values()], read.call_count) == (["in 12", "in 11"], 2)


def test_a_sweep_is_found_beyond_the_first_page_of_experiments(lab, monkeypatch):
    from sweep.tracking.client import MlflowClient
    from sweep.tracking.reader import TrackedSweeps

    for name in "stu":
        copy_all(*stored(lab, "a", name=name))
    search = MlflowClient.search_experiments
    monkeypatch.setattr(
        MlflowClient, "search_experiments", lambda self, **k: search(self, max_results=2, **k)
    )
    assert TrackedSweeps().names() == ["s", "t", "u"]
