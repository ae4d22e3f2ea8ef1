"""From parameters to a command line, and what is refused before a sweep starts."""

import json
import os
import sys
from pathlib import Path

import pytest

from sweep.config.command import Provided, command_line
from sweep.driver.executable import command_study

SETTING = Provided(seed=7, dir=Path("/run/1"), device="cpu", threads=2)
NESTED = {"opt": {"lr": 0.1, "decay": {"by": 2}}}


@pytest.mark.parametrize(
    ("command", "params", "expected"),
    [
        ([], {"lr": 1e-4, "n": 3, "cell": "gru"}, ["--lr=0.0001", "--n=3", "--cell=gru"]),
        ([], {"on": True, "off": False, "unset": None}, ["--on"]),
        ([], {"one": 1, "zero": 0, "empty": ""}, ["--one=1", "--zero=0", "--empty="]),
        ([], {"sizes": [64, "é"]}, ['--sizes=[64,"é"]']),
        ([], NESTED, ["--opt.lr=0.1", "--opt.decay.by=2"]),
        (["-r", "{lr}"], {"lr": 0.1, "n": 3}, ["-r", "0.1", "--n=3"]),
        (["{opt.lr}"], NESTED, ["0.1", "--opt.decay.by=2"]),
        (["{opt}"], NESTED, ['{"lr":0.1,"decay":{"by":2}}']),
        (["{dir}/{seed}.pt", "{device}:{threads}"], {}, ["/run/1/7.pt", "cpu:2"]),
        (["{seed}"], {"seed": 1}, ["1"]),
        (["{json}"], {"json": "a", "n": 1}, ["a", "--n=1"]),
        (["--sizes", "{*sizes}"], {"sizes": [64, 32]}, ["--sizes", "64", "32"]),
        (["{flags}", "data"], {"n": 3}, ["--n=3", "data"]),
        (["+{name=value}"], {"on": True, "x": None}, ["+on=True", "+x=None"]),
        (["--{name value}"], {"a": 1, "b": False}, ["--a", "1", "--b", "False"]),
        (["{json}"], NESTED, ['{"opt": {"lr": 0.1, "decay": {"by": 2}}}']),
        (["${{HOME}}", "a{3}", "{}"], {}, ["${HOME}", "a{3}", "{}"]),
        (['{"a": {"lr": {lr}}}'], {"lr": 0.1}, ['{"a": {"lr": 0.1}}']),
        (["{text}"], {"text": "{seed}", "other": "{dir}"}, ["{seed}", "--other={dir}"]),
    ],
)
def test_parameters_become_arguments(command, params, expected):
    assert command_line(["run", *command], params, SETTING) == ["run", *expected]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], "no program `no-such-program` on the PATH. Install it"),
        (["python train.py"], "Make each argument its own item"),
        (["python", "-u", "trian.py"], "trian.py. Did you mean `train.py`? Paths start from"),
        (["sh", "gone.sh"], "there is no file"),
        (["./gone"], "there is no file"),
        (["x" * 300 + "/a.py"], "there is no file"),
        (["train.py"], "Put `python` before it"),
        (["run.sh"], "write ./run.sh"),
        (["./run.sh"], "chmod +x"),
        (["SEED=1", "python", "train.py"], "Put `env` before it"),
        (["cd", "src", "&&", "python", "train.py"], "Put the steps in a script"),
        (["./bare.sh"], "it has no #! line"),
        (["./windows"], "Save it with LF"),
        (["./moved"], "its #! line names /old/bin/python"),
        (["python", "train.py", "a\0"], "null character"),
        (["python", "-m", "json.nothing"], "No module named json.nothing"),
        (["python", "-m", "egg.zoo.nothing"], "its own repository"),
        (["python", "train.py", "{rte}"], "unknown placeholder `rte`. Did you mean `rate`?"),
        (["python", "train.py", "${HOME}"], "double them: {{HOME}}"),
        (["python", "train.py", "{*nothing}"], "unknown placeholder `*nothing`"),
        (["python", "train.py", "-{flags}"], "give it its own"),
        (["python", "{rate}.py"], "2.py"),
    ],
)
def test_a_command_that_cannot_start_is_refused_with_its_fix(lab, command, message):
    for name in ("train.py", "1.py", "run.sh"):
        lab.write(name, "")
    starts = {"bare.sh": "echo", "windows": "#!/bin/sh\r\n", "moved": "#! /old/bin/python -u\n"}
    for name, text in starts.items():
        lab.write(name, text).chmod(0o755)
    lab.write("s.yaml", f"grid: {{rate: [1, 2]}}\ncommand: {json.dumps(command)}")
    refusal = lab.refusal("run", "s.yaml")
    assert "s.yaml, line 2: command: " in refusal
    assert message in refusal
    assert not (lab.home / "sweeps").exists()


def test_a_placeholder_that_some_trials_lack_is_refused_for_that_reason(lab):
    lab.write("s.yaml", "command: echo {b}\ngrid: {a: [x, y], b: [1, 2]}\nwhen: {b: {a: x}}")
    assert "line 1: command: `when` leaves `b` out of some" in lab.refusal("plan", "s.yaml")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("command: echo\ngrid: {a: [1, 2]}", "as in --seed={seed}"),
        ("command: echo {seed}\ngrid: {seed: [1, 2]}", "Remove the parameter `seed`"),
        ("command: echo {seed}\ngrid: {a: [1, 2]}", None),
        ("command: echo\nrandom: {a: {low: 0, high: 1}}", None),
    ],
)
def test_repeats_that_get_no_seed_of_their_own_are_warned_of(lab, text, fix):
    lab.write("s.yaml", f"samples: 3\n{text}")
    said = " ".join(lab.call("plan", "s.yaml").stderr.split())
    assert ("again in 4 trials" in said and fix in said) if fix else "Warning" not in said


def test_a_file_that_a_program_is_to_write_need_not_exist(lab):
    lab.write("s.yaml", "command: [touch, model.jl]")
    assert len(lab.json("plan", "s.yaml")) == 1


def test_a_module_is_looked_for_without_importing_it(lab, monkeypatch):
    lab.write("library/zoo/__init__.py", "raise SystemExit(44)")
    lab.write("library/zoo/game/train.py", "")
    lab.write("sweeps/s.yaml", "command: [python, -m, zoo.game.train]")
    monkeypatch.setenv("PYTHONPATH", "library")
    assert len(lab.json("plan", "sweeps/s.yaml")) == 1


def test_python_needs_no_active_environment(lab, monkeypatch):
    lab.write("s.yaml", "command: [python, -m, ray]")
    monkeypatch.setenv("PATH", os.devnull)
    assert len(lab.json("plan", "s.yaml")) == 1


def test_a_study_that_lacks_egg_is_not_sent_to_pypi(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "egg", None)
    lab.sweep(study="import egg.core")
    assert "not from PyPI" in lab.refusal("plan", "s.yaml")


@pytest.mark.parametrize(
    ("command", "edited", "is_covered"),
    [
        (("python", "train.py"), "train.py", True),
        (("python", "train.py"), "model.py", True),
        (("python", "-m", "train"), "model.py", True),
        (("python", "-m", "game.play"), "game/rules.py", True),
        (("./run",), "run", True),
        (("python", "train.py", "results.json"), "results.json", False),
    ],
)
def test_the_code_version_covers_what_the_command_runs(lab, command, edited, is_covered):
    lab.write("train.py", "import model")
    lab.write(edited, "import model")
    before = command_study(command, lab.folder).version()
    lab.write(edited, "import model  # edited")
    assert (command_study(command, lab.folder).version() != before) is is_covered
