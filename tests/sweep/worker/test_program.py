"""A real program as a trial, without Ray."""

import os
import re
import sys

import pytest


@pytest.fixture
def train(bench):
    return lambda *command, **params: bench.run(command, params).results


def test_values_reach_the_program_as_they_are_with_no_shell(lab, train):
    lab.write("echo.py", "import json, sys; print(json.dumps({'given': sys.argv[1:]}))")
    text = "a b; $(touch made) `x` 'q' \"r\" * é\n"
    assert train("python", "echo.py", text=text) == {"given": [f"--text={text}"]}
    assert not list(lab.folder.rglob("made"))


def test_a_path_in_the_command_may_start_from_home(lab, train, monkeypatch):
    monkeypatch.setenv("HOME", str(lab.folder / "home"))
    lab.write("home/echo.py", "import json, sys; print(json.dumps({'given': sys.argv[1:]}))")
    assert train("python", "~/echo.py", "{text}", text="~/a") == {"given": ["~/a"]}


def test_parameters_can_come_as_a_file(train):
    assert train("cat", "{json_file}", lr=0.1, cell="gru") == {"lr": 0.1, "cell": "gru"}


def test_points_arrive_while_the_program_runs_and_a_progress_bar_breaks_none(lab, bench):
    script = """
        import os, sys, time
        print(' 50%|##  |', end='', file=sys.stderr)
        print('{"loss": 2}')
        while not os.path.exists(os.environ['LAB'] + '/heard'):
            time.sleep(0.01)
        print('\\r{"loss": 1}', file=sys.stderr)
    """
    lab.write("slow.py", script)
    bench.begin(("python", "slow.py"), {"n": 1})
    bench.until(lambda: bench.points)
    lab.write("heard", "")
    assert bench.end().results == {"loss": 1}
    output = bench.output
    assert output.startswith("$ python slow.py --n=1\n")
    assert " 50%|##  |" in output


def test_a_program_that_reads_its_input_does_not_wait(train):
    assert train("cat") == {}


def test_a_failure_carries_the_exit_code_and_the_last_lines(bench):
    script = (
        "seq 1000 >&2; printf '1%%\\r99%%\\n\\033[31mout of cheese\\n\\n' >&2; echo bye; exit 3"
    )
    ending = bench.run(("sh", "-c", script))
    assert ending.error == "The program exited with code 3: out of cheese"
    _, *lines = ending.traceback.split("\n")
    assert lines == ["bye", *map(str, range(983, 1001)), "99%", "out of cheese"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("sh", "-c", "kill -9 $$"), r"137 \(SIGKILL, as if it ran out of memory\)$"),
        (("sh", "-c", "kill 0"), r"143 \(SIGTERM\)$"),
        (("./gone",), "127: ./gone cannot be started: No such file"),
        (("cat", "|", "tee"), r"no shell, so it got `\|` as an argument"),
        (("python", "-I", "-S", "-c", "import egg.core"), "its own repository"),
    ],
)
def test_a_failure_names_its_cause(bench, command, message):
    assert re.search(message, bench.run(command).error)


def test_a_failure_is_headed_by_its_exception_and_not_by_what_follows(lab, bench):
    script = """
        import atexit, sys
        atexit.register(print, "Synced 3 files\\n" * 40, file=sys.stderr)
        raise ValueError("lr is too large\\nSee the notes at:\\n    docs/notes.html")
    """
    lab.write("a.py", script)
    ending = bench.run(("python", "a.py"))
    assert ending.error == "The program exited with code 1: ValueError: lr is too large"
    assert 'a.py", line 3' in ending.traceback
    assert ending.cause != bench.run(("python", "-c", "1 / 0")).cause


@pytest.mark.parametrize("active", [None, "VIRTUAL_ENV", "CONDA_PREFIX"])
def test_python_is_that_of_the_active_environment_or_else_our_own(lab, train, monkeypatch, active):
    lab.write("theirs/python", '#!/bin/sh\necho \'{"prefix": "theirs"}\'').chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab.folder}/theirs:{os.environ['PATH']}")
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.setenv(name, "somewhere" if name == active else "")
    lab.write("which.py", "import json, sys; print(json.dumps({'prefix': sys.prefix}))")
    assert train("python", "which.py") == {"prefix": "theirs" if active else sys.prefix}


@pytest.mark.parametrize("ending", ["\\n", ""], ids=["lines", "one line"])
def test_a_trial_that_prints_without_end_keeps_its_start_and_end_in_20_mb(bench, ending):
    study = f"""
        def train(params, trial):
            print("first")
            for _ in range(45_000):
                print("1" * 1000, end="{ending}")
            print("last")
    """
    bench.lab.write("study.py", study)
    bench.begin("study.py:train")
    log, sizes = bench.own / "output.log", []
    bench.until(lambda: sizes.append(log.exists() and log.stat().st_size))
    start, end = bench.output.split(
        "\n[sweep: the output was too long, so its middle is left out.]\n"
    )
    assert (start[:6], end[-5:], len(start)) == ("first\n", "last\n", 5_000_000)
    assert 5_000_000 <= len(end) < max([*sizes, log.stat().st_size]) <= 20_000_000
