import socket
from collections import Counter

import pytest

import sweep
from sweep.worker.processes import is_alive

STUDY = """
    import os, signal, subprocess, sys, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        fate = "fine" if Path("fixed").exists() else params["fate"]
        with open("attempts", "a") as attempts:
            attempts.write(f"{params['fate']}\\n")
        if fate == "flaky" and trial.restore() is None:
            trial.save({})
            raise OSError("once")
        if fate == "damaged" and not (trial.dir / "torn").exists():
            (trial.dir / "torn").touch()
            (trial.dir.parent / "checkpoint.zip").write_text("half a file")
            raise OSError("once")
        if fate == "damaged":
            assert trial.restore() is None
        if fate == "raises":
            trial.log(0, {"loss": 1})
            raise ValueError("no good")
        if fate == "crashes":
            print("last words")
            os._exit(3)
        if fate == "exits":
            sys.exit(0)
        if fate == "greedy":
            bytearray(1 << 60)
        if fate == "killed":  # as by the kernel, for want of memory
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "diverges":
            for step, loss in enumerate([1.0, float("inf"), float("nan"), float("nan")]):
                trial.log(step, {"loss": loss})
                trial.save(loss)
        if (params["fate"], fate) == ("diverges", "fine"):
            for step in range(3):
                trial.log(step, {"loss": (trial.restore() or 1) / 2**step})
        if fate in ("fine", "hangs"):
            stray = subprocess.Popen(["sleep", "1000"], start_new_session=True)
            Path(f"stray.{stray.pid}").touch()
        if fate == "hangs":
            time.sleep(1000)
        if fate == "unsavable":
            trial.save({"model": object()})
        if fate == "forks" and not (child := os.fork()):
            try:
                trial.save({})
            finally:
                os._exit("own process" in str(sys.exc_info()[1]))
        if fate == "forks":
            return {"refused": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}
        return 0.5 if fate == "scalar" else {"score": 7}

    def measure(params, trial):
        if params["fate"] == "mismeasured" and not Path("fixed").exists():
            trial.save({})
"""
FATES = (
    "raises, fine, flaky, damaged, crashes, exits, hangs, unsavable, scalar, forks, mismeasured, "
    "greedy, killed, diverges"
)


def attempts(lab):
    return Counter((lab.folder / "attempts").read_text().split())


def test_failing_trials_are_retried_and_recorded_while_the_others_go_on(lab):
    lab.sweep(f"grid: {{fate: [{FATES}]}}\nretries: 1\ntimeout: 5", STUDY)
    assert "ValueError: no good" in lab.expect("run", "s.yaml", code=1).stderr
    once = dict.fromkeys(["fine", "hangs", "forks", "mismeasured", "diverges"], 1)
    assert attempts(lab) == dict.fromkeys(FATES.split(", "), 2) | once
    strays = [int(file.suffix[1:]) for file in lab.folder.glob("stray.*")]
    assert len(strays) == 2
    lab.wait_until(lambda: not any(map(is_alive, strays)))
    table = sweep.runs("s").set_index("fate")
    assert (table["score"]["mismeasured"], table["refused"]["forks"]) == (7, 1)

    failures = {f["label"].split()[0]: f for f in lab.json("status", "s")["failures"]}
    expected = {
        "fate=raises": ("ValueError: no good", 'raise ValueError("no good")'),
        "fate=crashes": ("died: it exited with code 3", "last words"),
        "fate=greedy": ("MemoryError", "bytearray("),
        "fate=killed": ("ran out of memory", "died"),
        "fate=diverges": ("Diverged: the curve `loss` ends in NaN", "since step 2"),
        "fate=exits": ("SystemExit", "sys.exit(0)"),
        "fate=hangs": ("Timed out after 5 s", "time.sleep(1000)"),
        "fate=unsavable": ("state['model'] is a object", "trial.save("),
        "fate=mismeasured": ("may not replace the checkpoint", "in measure"),
        "fate=scalar": ("`train` returned a float", "TypeError"),
    }
    assert failures.keys() == expected.keys()
    for label, (error, traceback) in expected.items():
        assert error in failures[label]["error"]
        assert traceback in failures[label]["traceback"]

    runs = {run.data.params["fate"]: run for run in lab.mlflow_runs()}
    assert Counter(run.info.status for run in runs.values()) == {"FINISHED": 4, "FAILED": 10}
    assert "no good" in lab.artifact(runs["raises"], "traceback.txt").read_text()
    assert lab.curve(runs["raises"], "loss") == [(0, 1)]

    lab.write("fixed", "")
    lab.write("study.py", STUDY + "    MENDED = True\n")
    lab.expect("run", "s.yaml", "--keep-finished")
    assert (attempts(lab)["fine"], attempts(lab)["raises"]) == (1, 3)
    mended = lab.mlflow_runs()
    (renewed,) = [r for r in mended if r.info.run_id != runs[r.data.params["fate"]].info.run_id]
    assert (len(mended), renewed.data.params["fate"]) == (len(runs), "diverges")
    assert lab.curve(renewed, "loss") == [(0, 1), (1, 0.5), (2, 0.25)]
    assert {(r.info.status, r.data.tags.get("sweep.error", "")) for r in mended} == {
        ("FINISHED", "")
    }


def test_a_sweep_whose_first_trials_fail_alike_stops_and_later_tries_the_others(lab):
    fates = f"grid: {{fate: [raises, fine], n: {list(range(12))}}}"
    lab.sweep(fates + "\nretries: 0", STUDY)
    stderr = lab.expect("run", "s.yaml", code=1).stderr
    assert "Stopped early" in stderr
    assert stderr.count('raise ValueError("no good")') == 1
    first = sweep.runs("s")["status"]
    assert (first[:5] == "failed").all()
    assert "running" not in set(first)
    assert "RUNNING" not in {run.info.status for run in lab.mlflow_runs()}
    assert (first == "pending").sum() >= 12

    lab.expect("run", "s.yaml", code=1)
    second = sweep.runs("s")["status"]
    assert (second != "pending").sum() > (first != "pending").sum()


@pytest.mark.slow
def test_trials_go_on_without_mlflow_and_the_next_run_catches_it_up(lab, monkeypatch):
    lab.sweep("grid: {fate: [fine]}", STUDY)
    with socket.socket() as closed:  # bound but not listening, so connections are refused
        closed.bind(("127.0.0.1", 0))
        uri = f"http://ada:{'s3cret'}@127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        stderr = lab.expect("run", "s.yaml").stderr
    assert stderr.index("No MLflow answers at http://127.0.0.1") < stderr.index("Running")
    assert "Every result is in the journal" in stderr
    stored = b"".join(f.read_bytes() for f in lab.home.rglob("*") if f.is_file())
    assert b"s3cret" not in stderr.encode() + stored

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    lab.expect("run", "s.yaml")
    assert [run.info.status for run in lab.mlflow_runs()] == ["FINISHED"]
    assert attempts(lab) == {"fine": 1}
