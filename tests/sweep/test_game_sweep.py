"""The bundled game through the whole product, made as short as it can be."""

import pandas as pd
import pytest

import sweep

SHORT = ["samples=3", "fixed.max_epochs=1", "analysis.keep={}"]


def test_the_demo_trains_on_the_real_corpus_and_reports(lab, real_corpus):
    done = lab.run("run", "demo", *(f"--set={each}" for each in SHORT))
    runs = sweep.runs("demo")
    assert runs[["status", "corpus"]].drop_duplicates().to_numpy().tolist() == [
        ["finished", "protoroles"]
    ]
    effects = pd.read_csv(lab.home / "sweeps/demo/report/effects.csv").set_index("outcome")
    assert (effects.loc["loss_iid_2", "level"], effects.loc["loss_iid_2", "n"]) == ("OC", 6)
    assert "loss_iid_2" in done.stdout
    assert "Warning" not in done.stderr
    tracked = lab.mlflow_runs("demo")
    assert sorted(run.data.metrics["loss_iid"] for run in tracked) == sorted(runs["loss_iid"])
    assert {run.data.tags["sweep.data"][:12] for run in tracked} == {"792f0a229b9f"}

    assert "No value is new" in lab.run("backfill", "demo", "--recompute").stderr


def test_without_the_corpus_the_demo_has_other_keys(lab, real_corpus, monkeypatch):
    real = lab.json("plan", "demo")
    monkeypatch.setenv("SWEEP_DATA", str(lab.folder))
    generated = lab.json("plan", "demo")
    assert {trial["params"]["corpus"] for trial in generated} == {"synthetic"}
    assert not {trial["trial"] for trial in real} & {trial["trial"] for trial in generated}


@pytest.mark.parametrize(
    ("file", "corpus", "cause"),
    [
        (None, "protoroles", "sweep data fetch protoroles"),
        ("data/protoroles_eng_pb.tar.gz", "protoroles", "checksum"),
        ("data/protoroles_eng_pb.tar.gz", "auto", "checksum"),
        (None, "mine.tsv", "mine.tsv"),
        ("mine.tsv", "mine.tsv", "Sentence.ID"),
    ],
)
def test_a_bad_corpus_is_refused_before_any_trial(lab, monkeypatch, file, corpus, cause):
    monkeypatch.setenv("SWEEP_DATA", "data")
    if file:
        lab.write(file, "name\tage\nAda\t36\n")
    assert cause in lab.refusal("run", "demo", "--set", f"fixed.corpus={corpus}")
    assert lab.json("status") == []
