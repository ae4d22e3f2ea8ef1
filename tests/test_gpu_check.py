"""The steps of `make gpu-check`, on a CPU."""

import json
import os
import subprocess
import sys
import time

import pandas as pd
import pytest

from benchmarks import gpu_check, packing
from benchmarks.gpu_check import ROOT, Check, Failed, table
from sweep.worker.mps import PIPES
from sweep.worker.processes import is_alive
from tests.sweep.conftest import lab, nvidia  # noqa: F401


def test_without_a_card_it_says_so_before_anything_else(nvidia, monkeypatch, capsys):  # noqa: F811
    nvidia.has()
    made = subprocess.run(["make", "gpu-check"], cwd=ROOT, capture_output=True, text=True)
    assert (made.returncode, "There is no card" in made.stdout) == (2, True)
    monkeypatch.setattr(sys, "argv", ["gpu_check"])
    with pytest.raises(SystemExit, match="2"):
        gpu_check.main()
    assert "There is no card" in capsys.readouterr().err


def test_a_step_that_fails_or_is_late_has_its_row_and_leaves_no_process(lab):  # noqa: F811
    lab.write("slow.py", "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(600)")
    check = Check("cpu", lab.folder, deadline=time.monotonic() + 600)
    log = lab.folder / "late.log"

    def run_out_of_time():
        if log.read_text().endswith("\n"):
            object.__setattr__(check, "deadline", 0)

    rows = [
        check.row("good", lambda: "fine"),
        check.row("bad", lambda: check.python("bad", ["no_such_module"], lab.folder)),
        check.row("late", lambda: check.python("late", ["slow"], lab.folder, run_out_of_time)),
        check.row("last", check.tests),
    ]
    assert [line.split(maxsplit=3)[1::2] for line in table(rows).splitlines()[1:]] == [
        ["ok", "fine"],
        ["FAILED", "exit code 1: see bad.log"],
        ["FAILED", "out of time: see late.log"],
        ["FAILED", "no time was left"],
    ]
    assert not is_alive(int(log.read_text()))


def test_the_demo_fails_unless_all_its_runs_used_the_kernels(tmp_path, monkeypatch):
    runs = pd.read_csv(ROOT / "results/oc-vs-fa-converged.csv")
    runs.to_csv(tmp_path / "demo.csv")
    monkeypatch.setattr(Check, "python", lambda *_: "Running 16 at a time.\nMore.")
    assert Check("cuda", tmp_path).demo() == "32 runs. Running 16 at a time."
    runs.assign(kernels="torch").to_csv(tmp_path / "demo.csv")
    with pytest.raises(Failed, match="Triton"):
        Check("cuda", tmp_path).demo()


def test_sharing_is_timed_in_turns_and_then_under_mps(nvidia, monkeypatch, capsys):  # noqa: F811
    def in_this_process(check, name, line, folder):
        monkeypatch.setattr(sys, "argv", [word.replace("cuda", "cpu") for word in line])
        packing.main()
        return capsys.readouterr().out

    def throughput(make, params, work, trials, seconds):
        return trials * (100 if PIPES in os.environ else 10)

    monkeypatch.setattr(Check, "python", in_this_process)
    monkeypatch.setattr(packing, "load_workload", lambda *_: None)
    monkeypatch.setattr(packing, "throughput", throughput)
    found = Check("cuda", nvidia.folder).speed("OC", 4)
    assert found == "steps/s: baseline 10, 1 at a time 10, 4 at a time 40, 4 under MPS 400"
    nvidia.wait_for_the_end()


@pytest.mark.slow
def test_the_grid_prunes_trials_and_resumes_the_one_that_it_kills(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": 2, "GPU": 0}))
    assert Check("cpu", tmp_path).grid().endswith("pruned, 1 killed, 1 resumed")
