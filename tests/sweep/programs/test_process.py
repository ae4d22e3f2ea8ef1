"""A real program as a trial's `train`, without Ray."""

import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from sweep.worker import reaper
from sweep.worker.failure import TrialFailure
from sweep.worker.loading import load_study


@pytest.fixture
def train(lab):
    def train(*command, log=lambda step, values: None, **params):
        trial = SimpleNamespace(seed=7, device="cpu", dir=lab.folder, log=log)
        return load_study(command, lab.folder).train(params, trial)

    return train


def test_values_reach_the_program_as_they_are_with_no_shell(lab, train):
    lab.write("echo.py", "import json, sys; print(json.dumps({'given': sys.argv[1:]}))")
    text = "a b; $(touch made) `x` 'q' \"r\" * é\n"
    assert train("python", "echo.py", text=text) == {"given": [f"--text={text}"]}
    assert not (lab.folder / "made").exists()


def test_a_path_in_the_command_may_start_from_home(lab, train, monkeypatch):
    monkeypatch.setenv("HOME", str(lab.folder / "home"))
    lab.write("home/echo.py", "import json, sys; print(json.dumps({'given': sys.argv[1:]}))")
    assert train("python", "~/echo.py", "{text}", text="~/a") == {"given": ["~/a"]}


def test_under_slurm_a_program_is_no_rank_of_the_allocations_job(lab, train, monkeypatch):
    for name in ("NTASKS", "NTASKS_PER_NODE", "PROCID", "LOCALID", "CPUS_PER_TASK", "JOB_ID"):
        monkeypatch.setenv(f"SLURM_{name}", "8")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    seen = train("python", "-c", "import json, os; print(json.dumps(dict(os.environ)))")
    assert not {"SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID"} & seen.keys()
    assert (seen["SLURM_JOB_ID"], seen["SLURM_CPUS_PER_TASK"]) == ("8", "2")


def test_a_program_has_its_own_folder_and_debugger(lab, train, monkeypatch):
    monkeypatch.setenv("PWD", "/")
    monkeypatch.setenv("PYTHONBREAKPOINT", "ray.util.rpdb.set_trace")
    seen = train("python", "-c", "import json, os; print(json.dumps(dict(os.environ)))")
    assert (seen["PWD"], seen.get("PYTHONBREAKPOINT")) == (str(lab.folder), None)


def test_parameters_can_come_as_a_file(train):
    assert train("cat", "{json_file}", lr=0.1, cell="gru") == {"lr": 0.1, "cell": "gru"}


def test_points_arrive_while_the_program_runs_and_a_progress_bar_breaks_none(lab, train, capfd):
    script = """
        import os, sys, time
        print(' 50%|##  |', end='', file=sys.stderr)
        print('{"loss": 2}')
        while not os.path.exists('heard'):
            time.sleep(0.01)
        print('\\r{"loss": 1}', file=sys.stderr)
    """
    lab.write("slow.py", script)
    results = train("python", "slow.py", log=lambda *_: (lab.folder / "heard").touch(), n=1)
    assert results == {"loss": 1}
    output = capfd.readouterr().out
    assert output.startswith("$ python slow.py --n=1\n")
    assert " 50%|##  |" in output


def test_a_program_that_reads_its_input_does_not_wait(train, capfd):
    assert train("cat") == {}
    assert "no line was a JSON object" in capfd.readouterr().err


def test_a_failure_carries_the_exit_code_and_the_last_lines(lab, train):
    script = (
        "seq 1000 >&2; printf '1%%\\r99%%\\n\\033[31mout of cheese\\n\\n' >&2; echo bye; exit 3"
    )
    with pytest.raises(TrialFailure) as caught:
        train("sh", "-c", script)
    assert str(caught.value) == "The program exited with code 3: out of cheese"
    _, *lines = caught.value.details.split("\n")
    assert lines == ["bye", *map(str, range(983, 1001)), "99%", "out of cheese"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("sh", "-c", "kill -9 $$"), r"137 \(SIGKILL, as when memory runs out\)$"),
        (("sh", "-c", "kill 0"), r"143 \(SIGTERM\)$"),
        (("./gone",), "127: ./gone cannot be started: No such file"),
        (("cat", "|", "tee"), r"no shell, so it got `\|` as an argument"),
        (("python", "-I", "-S", "-c", "import egg.core"), "its own repository"),
    ],
)
def test_a_failure_names_its_cause(train, command, message):
    with pytest.raises(TrialFailure, match=message):
        train(*command)


def test_nothing_outlives_a_program_that_exits(train, family):
    assert train("python", "family.py", ending="exit") == {"spawned": 2}
    assert family.living("exit") == []


def test_nothing_outlives_a_trial_that_is_stopped_from_within(train, family):
    def stop(step, values):
        raise SystemExit

    with pytest.raises(SystemExit):
        train("python", "family.py", ending="hang", log=stop)
    assert family.living("hang") == []


def test_nothing_outlives_a_worker_that_is_killed(lab, family):
    script = """if True:
        import os, sys
        from sweep.worker import reaper
        from sweep.worker import program
        reaper.start_reaper()
        program.run([sys.executable, "family.py", "hang"], os.environ, len, len)
    """
    worker = lab.start(program=["-c", script])
    lab.wait_until(lambda: family.has_started("hang"))
    program = psutil.Process(family.living("hang")[0])
    # The reaper goes by this mark. Were it to end the keeper first, the daemon would be left.
    assert reaper.MARK in program.environ()
    assert reaper.MARK not in program.parent().environ()
    worker.kill()
    worker.communicate()
    lab.wait_until(lambda: not family.living("hang"))


@pytest.mark.parametrize("active", [None, "VIRTUAL_ENV", "CONDA_PREFIX"])
def test_python_is_that_of_the_active_environment_or_else_our_own(lab, train, monkeypatch, active):
    lab.write("theirs/python", '#!/bin/sh\necho \'{"prefix": "theirs"}\'').chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab.folder}/theirs:{os.environ['PATH']}")
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.setenv(name, "somewhere" if name == active else "")
    lab.write("which.py", "import json, sys; print(json.dumps({'prefix': sys.prefix}))")
    assert train("python", "which.py") == {"prefix": "theirs" if active else sys.prefix}
