"""`extend_on`, with real workers: a longer trial goes on from where the shorter one ended."""

import pytest

import sweep
from sweep.results.stored import find_sweep

FILE = "extend_on: epochs\nrandom: {x: {low: 1, high: 2}}\n"
STUDY = """
    from dataclasses import dataclass

    @dataclass
    class Params:
        x: float
        epochs: int = 2

    def train(params: Params, trial):
        first = (trial.restore() or 0) + 1
        for epoch in range(first, params.epochs + 1):
            trial.log(epoch, {"y": params.x * epoch})
            with (trial.dir / "diary").open("a") as diary:
                diary.write(str(epoch))
            trial.save(epoch)
            trial.log(epoch, {"after": epoch})
        trial.log(params.epochs, {"closing": 0})
        return {"first": first, "y": params.x * params.epochs}
"""
PROGRAM = """
    import json, pathlib, sys
    epochs, folder = int(sys.argv[1]), pathlib.Path(sys.argv[2])
    last, link = folder / "last", folder / "link"
    first = int(last.read_text()) + 1 if last.exists() and "--resume" in sys.argv else 1
    link.is_symlink() or link.symlink_to(last)
    for epoch in range(first, epochs + 1):
        print(json.dumps({"epoch": epoch, "first": first, "of": epochs}))
        link.write_text(str(epoch))
    print(json.dumps({"epoch": epochs, "test": 1}))
"""


pytestmark = pytest.mark.usefixtures("without_report")


def steps():
    return sweep.curves("s").groupby("name")["step"].apply(list).to_dict()


def only_trial():
    return sweep.trial("s", "#0")


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_the_longer_trial_has_whole_curves_and_the_shorter_stays_as_it_was(lab, search):
    lab.sweep(FILE + f"search: {search}\nobjective: {{metric: y, goal: maximize}}", STUDY)
    lab.expect("run", "s.yaml", "--set", "extend_on=null")
    short = only_trial()
    said = lab.expect("run", "s.yaml", "--set", "fixed.epochs=4").stderr
    long = only_trial()
    assert "in trial" not in said
    assert (long.results["first"], long.params["x"]) == (3, short.params["x"])
    assert [(each.dir / "diary").read_text() for each in (short, long)] == ["12", "1234"]
    assert (short.restore(), long.restore()) == (2, 4)
    runs = {run.data.tags.get("sweep.parent"): run for run in lab.mlflow_runs()}
    assert [len(lab.curve(runs[parent], "y")) for parent in (None, short.key)] == [2, 4]
    lab.expect("delete", "s", "--stale", "--yes")
    assert steps() == {"y": [1, 2, 3, 4], "after": [1, 2, 3, 4], "closing": [4]}


def test_lengths_in_one_grid_wait_for_each_other(lab):
    lab.sweep(FILE + "grid: {epochs: [5, 1, 3]}", STUDY)
    assert sweep.run("s.yaml")["first"].tolist() == [4, 1, 2]


@pytest.mark.parametrize("damage", [lambda p: p.unlink(), lambda p: p.write_bytes(b"PK")])
def test_without_a_sound_checkpoint_it_starts_from_the_beginning_and_says_so(lab, damage):
    lab.sweep(FILE, STUDY)
    lab.expect("run", "s.yaml")
    damage(only_trial().dir.parent / "checkpoint.zip")
    said = lab.expect("run", "s.yaml", "--set", "fixed.epochs=3").stderr
    assert "missing or damaged, so it trains from the beginning" in said
    assert (only_trial().dir / "diary").read_text() == "123"


def test_it_is_told_if_best_step_loses_a_point_or_a_trial_its_parent(lab):
    lab.sweep(FILE + "best_step: {metric: closing, goal: maximize}", STUDY)
    lab.expect("run", "s.yaml")
    lab.expect("run", "s.yaml", "--set", "fixed.epochs=3", "--set", "time_budget=0.001")
    said = lab.call("delete", "s", "--stale").stderr
    assert "longer trials have yet to start" in said
    said = lab.expect("run", "s.yaml", "--set", "fixed.epochs=3").stderr
    assert "will not see the shorter trial's last closing: at step 2" in " ".join(said.split())


def test_a_change_of_code_between_the_two_stops_the_run(lab):
    lab.sweep(FILE, STUDY)
    lab.expect("run", "s.yaml")
    lab.sweep(FILE + "fixed: {epochs: 3}", STUDY.replace("x * epoch", "x + epoch"))
    assert "This has changed: study.py" in lab.refusal("run", "s.yaml")
    lab.expect("run", "s.yaml", "--keep-finished")
    assert "Resumed after a change of code, defaults or data" in find_sweep("s").provenance()


@pytest.mark.parametrize(("flag", "lengths"), [("--resume", [2, 2, 3]), ("", [3, 3, 3])])
def test_a_program_finds_its_files_and_one_that_ignores_them_gets_its_own_curves(
    lab, flag, lengths
):
    lab.write("p.py", PROGRAM)
    lab.write("s.yaml", f"command: python p.py {{epochs}} {{dir}} {flag}\nextend_on: epochs")
    lab.expect("run", "s.yaml", "--set", "fixed.epochs=2")
    short = only_trial()
    said = lab.expect("run", "s.yaml", "--set", "fixed.epochs=3").stderr
    assert sweep.curves("s").query("name == 'of'")["value"].tolist() == lengths
    assert ("the curves begin again" in said) == (not flag)
    assert steps()["test"] == [3]
    assert "1 of its trials can continue one with a lower value of epochs" in " ".join(said.split())
    assert [(each.dir / "last").read_text() for each in (short, only_trial())] == ["2", "3"]


SCHEDULED = """
    import math

    def train(params, trial):
        epoch, x = trial.restore() or (0, 5.0)
        for epoch in range(epoch, params["epochs"]):
            lr = 0.05 * (1 + math.cos(math.pi * epoch / LENGTH))
            x -= 2 * lr * x
            trial.log(epoch, {"train/lr": lr})
            trial.save((epoch + 1, x))
        return {"loss": x * x}
"""


def test_a_schedule_that_depends_on_the_length_stops_the_sweep(lab, trials_alone):
    lab.sweep("grid: {epochs: [8, 16]}", SCHEDULED.replace("LENGTH", 'params["epochs"]'))
    said = lab.expect("run", "s.yaml", "--set=extend_on=epochs", code=2).stderr
    assert "`train/lr` had fallen to 0.00381, and is 0.05 at step 8" in said
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["loss"][1] == pytest.approx(0.622, abs=1e-3)


def test_one_that_does_not_goes_on_and_the_method_says_so(lab):
    lab.sweep("grid: {epochs: [8, 16]}\nextend_on: epochs", SCHEDULED.replace("LENGTH", "99"))
    lab.expect("run", "s.yaml")
    lab.expect("analyze", "s")
    assert "Runs were extended" in (lab.folder / "s-report/report.html").read_text()
