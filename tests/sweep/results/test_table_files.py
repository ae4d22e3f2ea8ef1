"""Long tables and guesses, as `sweep analyze` meets them."""

import pandas as pd
import pytest

from analysis import InputError
from sweep.results.pooling import gather
from sweep.results.question import Question
from sweep.results.report import answer

ASKED = {"analysis.compare": "arch", "analysis.outcomes": "best/loss"}
BEST = {"best_step": {"metric": "loss", "goal": "minimize"}}


def log(*runs):
    """Each run's loss is least at epoch 2, and ends at 9."""
    rows = [
        f"r{at},{arch},{epoch},{loss}\n"
        for at, (arch, least) in enumerate(runs)
        for epoch, loss in enumerate([8, least, 9], start=1)
    ]
    return "run_id,arch,epoch,loss\n" + "".join(rows)


def test_a_long_table_gives_its_best_step_and_curves_and_its_report_can_be_read_again(lab):
    lab.write("log.csv", log(("FA", 5), ("FA", 7), ("OC", 1), ("OC", 3)))
    lab.write("spec.yaml", f"{BEST | {'analysis': {'compare': 'arch', 'outcomes': 'best/loss'}}}")
    lab.expect("analyze", "log.csv", "--spec", "spec.yaml", "--out", "out")
    page = (lab.folder / "out/report.html").read_text("utf-8")
    assert "12 rows were read as 4 runs" in page
    assert "Learning curves" in page
    again = answer(gather(["out/runs.csv"], Question()), Question()).result.effects
    for effects in (pd.read_csv("out/effects.csv"), again):
        assert effects[["n", "estimate"]].iloc[0].tolist() == pytest.approx([4, -4])


def test_pooled_long_tables_keep_their_runs_and_curves_apart(lab):
    lab.write("a.csv", log(("FA", 5), ("FA", 7)))
    lab.write("b.csv", log(("OC", 1), ("OC", 3)))
    request = Question(None, ASKED | BEST | {"design.run": "run_id"})
    subject = gather(["a.csv", "b.csv"], request)
    found = answer(subject, request)
    assert found.result.effects[["n", "estimate"]].iloc[0].tolist() == pytest.approx([4, -4])
    assert "6 rows were read as 2 runs" in found.notes[0]
    curves = subject.curves(found.result.spec)
    assert curves["value"][curves["trial"] == "b/r1"].tolist() == [8, 3, 9]


def test_a_file_for_each_curve_is_refused_until_its_steps_are_named(lab):
    runs = {"a.csv": ("FA", 5), "b.csv": ("FA", 7), "c.csv": ("OC", 1), "d.csv": ("OC", 3)}
    for name, (arch, last) in runs.items():
        rows = [f"{arch},{50 * at},{last + 11 - at}\n" for at in range(12)]
        lab.write(name, "arch,frame,loss\n" + "".join(rows))
    asked = {"analysis.compare": "arch", "analysis.outcomes": "loss"}
    with pytest.raises(InputError, match=r"--set design\.step=frame"):
        gather(list(runs), Question(None, asked))
    request = Question(None, asked | {"design.step": "frame"})
    effects = answer(gather(list(runs), request), request).result.effects
    assert effects[["n", "estimate"]].iloc[0].tolist() == pytest.approx([4, -4])


def test_pooling_does_not_turn_a_guess_into_knowledge(lab, answered):
    for name in "ab":
        lab.write(f"{name}.csv", f"arch,lr,loss\nFA,1,5\nFA,1,7\nOC,2,{ord(name)}\nOC,2,3\n")
    result = answered("a.csv", "b.csv", compare="arch", outcomes="loss").result
    assert not result.comparison.origin.knows_parameters
    assert "taken to be: arch, lr." in result.notes[0]


def test_a_fixed_parameter_is_no_outcome(lab, store, answered):
    store(text="fixed: {lr: 0.5}")
    lab.expect("export", "s", "--out", "s.csv")
    for name in ("s", "s.csv"):
        assert list(answered(name).result.spec.outcomes) == ["loss"]
