"""Which corpus the bundled demo takes. tests/manual runs it."""

import pytest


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
