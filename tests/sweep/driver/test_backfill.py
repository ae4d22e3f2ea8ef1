import math
import signal
from collections import Counter

import pytest

import sweep

STUDY = """
    import os
    from dataclasses import dataclass

    @dataclass
    class Params:
        n: int
        scale: int = 10

    def note(word):
        with open(os.environ["LAB"] + "/calls", "a") as calls:
            calls.write(word + " ")

    def train(params: Params, trial):
        note("train")
        trial.log(0, {"loss": 1})
        trial.save({"weight": params.n})
        return {"score": params.n}
"""
MEASURE = """
    def measure(params, trial):
        note("measure")
        (trial.dir / "measured.txt").write_text("here")
        return {"scaled": trial.restore()["weight"] * params.scale, "score": -1, "none": None}
"""


def calls(lab):
    return Counter((lab.folder / "calls").read_text().split())


def in_mlflow(lab, name):
    runs = sorted(lab.mlflow_runs(), key=lambda run: run.data.params["n"])
    assert {run.info.status for run in runs} == {"FINISHED"}
    return [run.data.metrics.get(name) for run in runs]


@pytest.fixture
def trained(lab):
    lab.sweep("grid: {n: [1, 2, 3, 4]}\nanalysis: {outcomes: [score, scaled]}", STUDY)
    lab.expect("run", "s.yaml")
    return lab


def test_an_outcome_that_was_only_logged_is_explained(lab):
    lab.sweep("grid: {n: [1, 2]}\nanalysis: {outcomes: [score, loss]}", STUDY)
    assert "A logged curve is no result" in lab.expect("run", "s.yaml").stderr


def test_a_new_measure_is_added_once_and_replaced_only_on_request(trained):
    lab = trained
    report = lab.home / "sweeps/s/report/report.html"
    assert "No run has <code>scaled</code>" in report.read_text()
    assert "No run has `scaled`" in lab.call("analyze", "s", "--set=analysis.keep.n=[1,3]").stderr
    assert "has no `measure" in lab.refusal("backfill", "s")
    assert "name the function too" in lab.refusal("backfill", "s", "--with", "study.py")
    assert "there is no file" in lab.refusal("backfill", "s", "--with", "absent.py:measure")
    assert "Did you mean `s`?" in lab.refusal("backfill", "ss")

    # The trials are measured with the default that they were trained with.
    study = STUDY.replace("scale: int = 10", "scale: int = 7") + MEASURE
    lab.write("study.py", study)
    assert "Kept the stored score" in lab.expect("backfill", "s").stderr
    runs = sweep.runs("s")
    assert (runs["scaled"].tolist(), runs["score"].tolist()) == ([10, 20, 30, 40], [1, 2, 3, 4])
    assert in_mlflow(lab, "scaled") == [10, 20, 30, 40]
    assert lab.artifact(lab.mlflow_runs()[0], "measured.txt").read_text() == "here"

    assert "No run has" not in report.read_text()
    assert "measure@" in report.read_text()

    assert "0 finished trials to measure" in lab.call("backfill", "s").stderr
    assert calls(lab) == {"train": 4, "measure": 4}

    lab.write("study.py", study.replace("* params.scale", "* -1").replace(": -1,", ": None,"))
    lab.expect("backfill", "s", "--recompute")
    assert sweep.runs("s")["scaled"].tolist() == in_mlflow(lab, "scaled") == [-1, -2, -3, -4]
    assert sweep.runs("s")["score"].isna().all()
    assert all(map(math.isnan, in_mlflow(lab, "score")))
    assert lab.curve(lab.mlflow_runs()[0], "loss") == [(0, 1)]
    assert calls(lab) == {"train": 4, "measure": 8}


@pytest.mark.slow
def test_a_user_s_function_resumes_and_reports_each_bad_checkpoint(trained):
    lab = trained
    mine = """
        import os, time
        from pathlib import Path
        from study import note

        def double(params, trial):
            while params.n > 1 and not Path(os.environ["LAB"], "go").exists():
                time.sleep(0.05)
            note(f"n={params.n}")
            return {"double": 2 * (trial.restore() or {"weight": 0})["weight"]}
    """
    lab.write("later/mine.py", mine)
    checkpoints = [
        lab.home / f"sweeps/s/trials/{key}/checkpoint.zip" for key in sweep.runs("s")["trial"]
    ]
    checkpoints[1].unlink()
    checkpoints[2].write_text("half a file")

    command = ("backfill", "s", "--with", "later/mine.py:double", "--recompute")
    first = lab.start(*command)
    lab.wait_until(lambda: "double" in sweep.runs("s"))
    assert lab.json("status", "s")["counts"]["finished"] == 4
    first.send_signal(signal.SIGINT)
    assert first.wait(120) == 130

    lab.write("go", "")
    stderr = lab.expect(*command, code=1).stderr
    assert "n=2 #0 failed: FileNotFoundError: the trial's checkpoint is missing" in stderr
    assert "n=3 #0 failed: DamagedCheckpoint" in stderr
    assert in_mlflow(lab, "double") == [2, None, None, 8]
    assert calls(lab) == {"train": 4, "n=1": 1, "n=2": 1, "n=3": 1, "n=4": 1}
    assert set(sweep.runs("s")["status"]) == {"finished"}
    assert checkpoints[2].read_text() == "half a file"
