import json
import subprocess
import sys

import pytest

import sweep

STUDY = """
    import random
    def prepare(all_params, dir):
        (dir / "offset").write_text("10")
    def train(params, trial):
        print("working")
        trial.save(1)
        offset = int((trial.prepared / "offset").read_text())
        return {"score": offset + params["x"] + random.random()}
"""


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_it_gives_the_sweep_s_result_and_leaves_the_store_alone(lab, search):
    space = (
        "samples: 3\nrandom: {x: {low: 0.0, high: 1.0}}\nobjective: {metric: score, goal: minimize}"
    )
    lab.sweep(f"{space}\nsearch: {search}", STUDY)
    first = lab.expect("debug", "s.yaml")
    assert "working" in first.stderr
    assert not lab.home.exists()
    lab.expect("run", "s.yaml")
    stored = {file: file.stat().st_mtime_ns for file in lab.home.rglob("*")}
    last = lab.expect("debug", "s.yaml", "#2")
    found = [json.loads(each.stdout)["score"] for each in (first, last)]
    assert found == sweep.runs("s")["score"][[0, 2]].tolist()
    assert stored == {file: file.stat().st_mtime_ns for file in lab.home.rglob("*")}


def test_it_says_where_each_metric_was_found_and_which_is_missing(lab):
    lab.write("a.py", """print('{"a": 1}'); print('loss=2')""")
    lab.write("s.yaml", "command: python a.py\nobjective: {metric: loss, goal: minimize}")
    said = " ".join(lab.expect("debug", "s.yaml").stderr.split())
    assert ("a a line of JSON" in said, "loss printed text" in said) == (True, True)
    misspelt = ("--set=objective.metric=los", "--set=metrics.f1=F1 (.*)")
    said = " ".join(lab.refusal("debug", "s.yaml", *misspelt).split())
    assert "names them: loss. Did you mean `loss`?" in said
    assert "no line fits the pattern of `metrics.f1`" in said
    assert "has no groups" in lab.refusal("debug", "s.yaml", "--set=metrics.f1=F1")


def test_a_failure_is_shown_with_exit_code_1(lab):
    lab.sweep("", "def train(params, trial): 1 / 0")
    assert "ZeroDivisionError" in lab.expect("debug", "s.yaml", code=1).stderr


@pytest.mark.parametrize("target", ["study: a.py:train", "command: python a.py"])
def test_a_breakpoint_takes_commands(lab, target):
    code = "def train(params, trial, x=6): breakpoint(); pass\n"
    lab.write("a.py", code + "if __name__ == '__main__': train(0, 0)")
    lab.write("s.yaml", f"{target}\ntimeout: 0.001")
    line = [sys.executable, "-X", "importtime", "-P", "-m", "sweep", "debug", "s.yaml"]
    done = subprocess.run(line, input="p x * 7\nc\n", capture_output=True, text=True, check=True)
    assert "(Pdb) 42" in done.stderr
    assert not {"ray", "mlflow"} & set(done.stderr.split())


@pytest.mark.parametrize(("step", "warns"), [("e", False), ("e + 1", True), ("10 * e", True)])
def test_best_step_warns_of_a_curve_that_counts_steps_otherwise(lab, step, warns):
    study = f"""
        def train(params, trial):
            for e in range(3):
                trial.log(e, {{"loss": 1}})
                trial.log({step}, {{"acc": 1}})
    """
    lab.sweep("best_step: {metric: loss, goal: minimize}", study)
    assert ("`acc` seems to count steps" in lab.expect("debug", "s.yaml").stderr) == warns
