"""Secrets are planted where users put them, and looked for in every file that a sweep leaves."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import sweep
from sweep.masking import Mask
from tests.sweep.planted import among, holders, lines_with, made_up

MADE = made_up()
URL = f"postgresql://me:{MADE['URL']}@db.invalid/runs"


@pytest.mark.parametrize(
    ("line", "place", "name"),
    [
        (f"command: env HF_TOKEN={MADE['Hugging Face']} true", "line 1: command", "command"),
        (f"command: ['true', --password, '{MADE['password']}']", "line 1: command", "command"),
        (f"command: 'true'\nfixed:\n  api_key: {MADE['W&B']}", "line 3: fixed.api_key", "api_key"),
        (f"command: 'true'\ngrid: {{db: [{{at: '{URL}'}}]}}", "line 2: grid.db", "db"),
        (f"command: 'true'\ncells: [{{password: {MADE['plain']}}}]", "line 2: cells", "password"),
    ],
    ids=["variable", "flag", "fixed", "grid", "cells"],
)
def test_a_literal_is_refused_unrepeated_unless_it_is_marked(lab, line, place, name):
    lab.write("s.yaml", line)
    for command in (["run"], ["plan"], ["debug"], ["submit", "--address=ray://unused"]):
        said = lab.refusal(*command, "s.yaml")
        assert f"s.yaml, {place}" in said
        assert "`secrets: [" in said
        assert f"`not_secret: [{name}]`" in said
        assert (among(MADE, said.encode()), lab.home.exists()) == (set(), False)
    lab.write("s.yaml", f"{line}\nnot_secret: [{name}]")
    lab.expect("plan", "s.yaml")


def test_so_is_one_in_a_comment_an_override_or_a_parameter_from_resolve(lab, monkeypatch):
    lab.sweep(f"# api_key: {MADE['W&B']}")
    assert "comment in line 2" in lab.refusal("run", "s.yaml")
    monkeypatch.setenv("MY_TOKEN", MADE["URL"])
    lab.sweep()
    assert "with --set: fixed.a" in lab.refusal("run", "s.yaml", f"--set=fixed.a={MADE['URL']}")
    study = "import os\ntrain = lambda p, t: 0\nresolve = lambda p: {'a': os.environ['MY_TOKEN']}"
    lab.sweep("", study)
    assert "its `resolve` puts a secret" in lab.refusal("run", "s.yaml")


def test_a_marked_value_reaches_the_report_as_it_is(lab):
    study = "def train(params, trial):\n    return {'y': len(params['password'])}"
    lab.sweep(f"grid: {{password: [{MADE['plain']}, {MADE['W&B']}]}}\nnot_secret: password", study)
    lab.expect("run", "s.yaml")
    table = pd.read_csv(lab.home / "sweeps/s/report/runs.csv")
    assert table[["password", "y"]].to_numpy().tolist() == [[MADE["plain"], 10], [MADE["W&B"], 40]]


def test_those_of_a_script_and_its_environment_reach_no_file_and_no_screen(lab, monkeypatch):
    start = "import json, os, sys\nlogin = connect = clone = notify = print\n"
    start += "def connect(*given, **named): print(*given, *named.values(), file=sys.stderr)\n"
    end = """
print(os.environ["WANDB_API_KEY"], os.environ, sys.argv)
print(json.dumps({"y": 1, "by": {(pin := sys.argv[1]): 3}, "got": pin, "length": len(pin)}))
if "--x=2" in sys.argv:
    raise ValueError(f"cannot log in with {os.environ['PIN']} or {os.environ['WANDB_API_KEY']}")
"""
    lab.write("a.py", start + "\n".join(lines_with(MADE).values()) + end)
    lab.write("s.yaml", "command: python a.py $PIN\ngrid: {x: [1, 2]}\nsecrets: [PIN]\nretries: 0")
    monkeypatch.setenv("PIN", MADE["plain"])
    said = lab.expect("run", "s.yaml", code=1).output + lab.expect("debug", "s.yaml").output
    assert "cannot log in with <secret-" in said
    assert among(MADE, said.encode()) == set()
    assert holders(MADE, lab.home) == {}
    assert sweep.runs("s")["length"][0] == 10
    (kept,) = lab.home.glob("sweeps/s/code/*/a.py")
    assert 'os.environ["WANDB_API_KEY"] = "<secret' in kept.read_text()
    assert len(lab.mlflow_runs()) == 2


@pytest.mark.parametrize("length", [500, 1000, 4000, 20_000])
def test_a_long_error_is_not_cut_in_the_middle_of_a_secret(bench, monkeypatch, length):
    monkeypatch.setenv("MY_TOKEN", secret := MADE["W&B"])
    text = f"' '.join([os.environ['MY_TOKEN']] * {length // 20}) + ' and more words'"
    bench.lab.write("a.py", f"import os\nraise ValueError({text})")
    study = f"import os\ndef train(p, t): raise ValueError({text})"
    for outcome in (bench.run(("python", "a.py")), bench.call(study)):
        assert "<secret-" in outcome.error
        said = outcome.error + outcome.traceback
        assert not [at for at in range(35) if secret[at : at + 6] in said]


def test_a_function_s_defaults_are_masked_and_mlflow_gets_no_secret_in_its_files(lab, monkeypatch):
    study = """
        import dataclasses, os, pathlib, pickle, time
        @dataclasses.dataclass
        class Params:
            login: str = os.environ["MY_TOKEN"]
        def train(params: Params, trial):
            print(params.login[:9], end="", flush=True)
            time.sleep(0.3)
            print(params.login[9:], end="")
            pathlib.Path("args.txt").write_text(f"with {params.login}")
            pathlib.Path("args.bin").write_bytes(pickle.dumps(params.login))
            return {"length": len(params.login)}
    """
    monkeypatch.setenv("MY_TOKEN", MADE["bearer"])
    lab.sweep("", study)
    assert "Warning" not in lab.expect("run", "s.yaml").stderr
    ((login, length),) = sweep.runs("s")[["login", "length"]].to_numpy()
    assert (login[:8], length) == ("<secret-", 30)
    own = sweep.trial("s", sweep.runs("s")["trial"][0]).dir
    assert set(holders(MADE, lab.home)) == {str(own / "args.txt"), str(own / "args.bin")}
    (run,) = lab.mlflow_runs()
    names = ("args.txt", "output.log", "args.bin.left-out.txt")
    found = [lab.artifact(run, name).read_text()[:30] for name in names]
    assert found == [f"with {login}", login, "This file seems to hold a secr"]


@pytest.mark.slow
def test_what_an_older_release_stored_is_masked_on_its_way_out(lab):
    study = """
        def train(params, trial):
            if trial.seed % 3 == 0:
                raise ValueError("refused " + params["api_key"])
            return {"y": len(params["password"]) + trial.seed % 2, "echo": params["api_key"]}
    """
    file = f"""
        # token: {MADE["Hugging Face"]}
        samples: 6
        retries: 0
        fixed: {{api_key: {MADE["W&B"]}, db: '{URL}'}}
        grid: {{password: [{MADE["plain"]}, {MADE["bearer"]}]}}
        objective: {{metric: y, goal: maximize}}
        analysis: {{compare: password}}
    """
    lab.sweep(file, study)
    as_then = {"__call__": lambda _, value, name="": value, "found": lambda *_: set()}
    with mock.patch.multiple(Mask, **as_then):
        lab.expect("run", "s.yaml", code=1)
        lab.expect("export", "s", "--out", "old/runs.csv")
    assert len(set().union(*holders(MADE, lab.folder / "old").values())) == 4
    lab.expect("export", "s", "--out", "out/runs.csv")
    lab.expect("export", "s", "--out", "out/runs.db")
    said = [lab.expect("analyze", n, "--out", f"out/{n[0]}").output for n in ("s", "old/runs.csv")]
    said += [json.dumps(lab.json("inspect", "s", key)) for key in sweep.runs("s")["trial"]]
    said += [json.dumps(lab.json(command, "s")) for command in ("status", "trials", "best")]
    (lab.home / "mlflow.db").unlink()
    shutil.rmtree(lab.home / "artifacts")
    lab.write("more.py", "def measure(params, trial):\n    return {'z': len(params['api_key'])}")
    lab.expect("backfill", "s", "--with", "more.py:measure")
    assert (set(sweep.runs("s")["z"].dropna()), len(lab.mlflow_runs())) == ({40}, 12)
    assert holders(MADE, lab.folder / "out", lab.home / "artifacts") == {}
    assert among(MADE, "".join(said).encode() + (lab.home / "mlflow.db").read_bytes()) == set()
    for report in ("s", "o"):  # the arms differ by 20 letters, and stay apart
        (effect,) = pd.read_csv(lab.folder / "out" / report / "effects.csv").itertuples()
        assert abs(effect.estimate) == pytest.approx(20, abs=0.5)


def test_pooled_tables_keep_their_masked_arms_apart_in_any_order(lab):
    rows = [
        f"{MADE[kind]},{y + n / 100}" for kind, y in (("W&B", 0), ("bearer", 1)) for n in range(3)
    ]
    for name, order in (("a", rows), ("b", [f"{row}1" for row in rows[::-1]])):
        lab.write(f"{name}.csv", "\n".join(["token,y", *order]))
    asked = ("--set=analysis={compare: token, outcomes: y}", "--out=out")
    assert "`token` is masked" in lab.expect("analyze", "a.csv", "b.csv", *asked).stderr
    (effect,) = pd.read_csv(lab.folder / "out/effects.csv").itertuples()
    assert (abs(effect.estimate), holders(MADE, lab.folder / "out")) == (pytest.approx(1), {})


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as a second user")
@pytest.mark.parametrize("exists", [False, True])
def test_another_user_reads_nothing_of_a_new_store_until_it_is_shared(lab, monkeypatch, exists):
    def readable():
        line = ["find", top, "-type", "f", "-readable", "-size", "+0"]
        return subprocess.run(line, user=65534, group=65534, cwd="/", capture_output=True).stdout

    with tempfile.TemporaryDirectory() as top:
        Path(top).chmod(0o755)
        monkeypatch.setenv("SWEEP_HOME", top if exists else f"{top}/store")
        lab.sweep(f"storage: {top}/storage", "def train(params, trial): print('hello')")
        lab.expect("run", "s.yaml")
        assert readable() == b""
        subprocess.run(["chmod", "-R", "o+rX", top], check=True)
        lab.expect("run", "s.yaml", "--set=name=later", "--set=storage=null")
        for name in (b"mlflow.db", b"later/journal.jsonl", b"output.log"):
            assert name in readable()
