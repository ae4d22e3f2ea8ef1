from pathlib import Path

import pandas as pd
import pytest


def test_two_sweeps_make_one_report_whose_table_can_be_analysed_again(lab, store, answered):
    store("a")
    store("b", seed=1, samples=4)
    assert lab.call("analyze", "a", "b").exit_code == 0
    assert pd.read_csv("a+b-report/runs.csv")["sweep"].tolist() == ["a"] * 12 + ["b"] * 8
    written = pd.read_csv("a+b-report/effects.csv")
    assert (written.n[0], written.estimate[0]) == (20, pytest.approx(-2))
    again = answered("a+b-report/runs.csv")
    assert again.design.grid == ["arch"]
    assert again.result.effects.se[0] == pytest.approx(written.se[0])


def test_sweeps_can_be_the_arms(store, answered):
    store("a", fixed={"arch": "FA"}, grid={}, analysis={"outcomes": ["loss"]})
    store("b", fixed={"arch": "OC"}, grid={}, analysis={"outcomes": ["loss"]})
    for factor, level in [("sweep", "b"), ("arch", "OC")]:
        found = answered("a", "b", compare=factor)
        assert found.design.grid == [factor]
        effect = found.result.effects.iloc[0]
        assert (effect.level, effect.n, effect.estimate) == (level, 12, pytest.approx(-2))


def test_sweeps_make_pairs_only_if_they_share_their_seed(store, answered):
    """The pairs differ by 3 and 1 in turn, so the paired error is sqrt(1.2 / 6)."""
    for name, arch, seed in [("a", "FA", 0), ("b", "OC", 0), ("c", "OC", 1)]:
        store(name, fixed={"arch": arch}, grid={}, seed=seed, analysis={"outcomes": ["loss"]})
    paired = answered("a", "b", compare="arch").result.effects
    assert paired["se_paired"][0] == pytest.approx(0.2**0.5)
    assert answered("a", "c", compare="arch").design.grid == []


def test_trials_that_sweeps_share_count_once(store, answered):
    store("a")
    store("b", samples=8)
    found = answered("a", "b")
    assert found.result.effects.n[0] == 16
    assert "Counted once: 12 runs that more than one sweep has." in found.notes


def test_sweeps_with_different_code_get_a_column_for_it(store, answered):
    store("a")
    store("b", seed=1, code="c2")
    found = answered("a", "b")
    assert found.design.versions == ["run.code"]
    assert found.result.runs["run.code"].tolist() == ["c1"] * 12 + ["c2"] * 12


def test_a_sweep_pools_with_another_tools_table(lab, store, answered):
    store()
    lab.write("old.csv", "number,value,params_arch,user_attrs_loss,state\n0,1,OC,1,COMPLETE\n")
    found = answered("s", "old.csv", outcomes={"loss": {}})
    assert found.result.effects.n[0] == 13


def test_a_stray_word_is_traced_to_its_own_file_and_line(lab):
    lab.write("a.csv", "arch,loss\nFA,1\nOC,2\n")
    lab.write("b.csv", "My runs\n\narch,loss\nFA,1\nOC,oops\nOC,3\n")
    asked = ["--set", "analysis.compare=arch", "--set", "analysis.outcomes=loss"]
    for names in (["b.csv"], ["a.csv", "b.csv"]):
        assert "b.csv, line 5 (row 2" in lab.refusal("analyze", *names, *asked)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["s", "s"], "`s` is given twice"),
        (["s", "bare.csv"], "bare has no `arch`"),
        (["s", "--set", "compare=lr"], "Did you mean `analysis.compare`?"),
        (["out"], "out is a folder"),
        (["theirs.db"], "MLFLOW_TRACKING_URI=sqlite:///theirs.db"),
        (["runs.jsonl"], "line 1: this is not valid JSON"),
        (["out/runs.csv", "--out", "out"], "would overwrite"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(lab, store, arguments, cause):
    store()
    for name in ("bare.csv", "out/runs.csv", "theirs.db", "runs.jsonl"):
        lab.write(name, "lr,loss\n1,2\n")
    assert cause in lab.refusal("analyze", *arguments)
    assert list(Path().rglob("report.html")) == []
