"""What the analysis is told about a stored sweep, and about its export."""

from pathlib import Path

import pytest

from sweep.results.stored import find_sweep
from sweep.store.analysis_log import record_analysis
from sweep.store.journal import JournalReader


def look(name="s"):
    stored = find_sweep(name)
    record_analysis(stored.folder, stored.plan, stored.state)


@pytest.mark.parametrize("source", ["s", "runs.csv", "runs.parquet"])
def test_the_design_goes_with_the_runs(lab, store, answered, source):
    store(objective={"metric": "loss", "goal": "minimize"})
    look()
    store(samples=8, code="c2", objective={"metric": "loss", "goal": "minimize"})
    if source != "s":
        lab.call("export", "s", "--out", source)
    found = answered(source)
    assert found.design.model_dump(exclude_defaults=True) == {
        "parameters": ["arch", "lr"],
        "grid": ["arch"],
        "space": [{"parameter": "lr", "low": 0, "high": 1}],
        "objective": {"metric": "loss", "goal": "minimize"},
        "unconfirmed": ["seed"],
        "versions": ["run.code"],
        "seconds_per_run": 1800,
        "extended_from": 12,
    }
    assert found.result.runs["run.code"].tolist() == ["c1"] * 12 + ["c2"] * 4


def test_an_export_remembers_adaptive_search_and_pruning(lab, store, answered):
    store(search="tpe", pruning=True, objective={"metric": "loss", "goal": "minimize"})
    lab.call("export", "s", "--out", "runs.csv")
    lab.write("spec.yaml", "analysis: {compare: arch, outcomes: [loss]}")
    design = answered("runs.csv", spec=Path("spec.yaml")).design
    assert (design.adaptive, design.pruning) == (True, True)


def test_a_bare_table_takes_its_design_from_the_sweep_file_in_spec(lab, store, answered):
    store()
    lab.call("export", "s", "--out", "runs.csv")
    Path("runs.sweep.yaml").unlink()
    assert answered("runs.csv", spec=Path("s.yaml")).design.grid == ["arch"]


@pytest.mark.parametrize(
    ("looked", "change", "expected"),
    [
        (True, {"samples": 8}, 12),
        (True, {"grid.arch": ["FA", "OC", "XL"]}, None),
        (True, {"grid.arch": ["FA", "OC", "XL"], "samples": 8}, 12),
        (False, {"samples": 8}, None),
        (True, {"samples": 4}, None),
        (True, {"samples": 8, "version": 2}, None),
    ],
)
def test_a_sweep_is_extended_if_it_grew_after_its_results_were_seen(
    store, looked, change, expected
):
    store()
    if looked:
        look()
    store(**change)
    look()
    assert find_sweep("s").extended_from() == expected


def test_a_torn_record_of_analyses_loses_no_later_one(store):
    (store().path / "analyses.jsonl").write_text('{"format": 1, "plan')
    look()
    store(samples=8)
    assert find_sweep("s").extended_from() == 12


def test_a_trials_files_are_found_in_the_storage_that_it_ran_with(lab, store):
    store(storage=str(lab.folder / "shared"))
    stored = find_sweep("s")
    key = stored.plan.trials[0].key
    lab.write(f"shared/trials/{key}/files/note.txt", "kept")
    assert (stored.files(key) / "note.txt").read_text() == "kept"


def test_the_journal_is_read_once_for_runs_and_curves(store, monkeypatch):
    from sweep.results.question import Question
    from sweep.results.subject import find_subject

    store()
    reads, read = [], JournalReader.new_events
    monkeypatch.setattr(JournalReader, "new_events", lambda self: reads.append(1) or read(self))
    subject = find_subject("s", Question())
    assert (len(subject.runs), len(subject.curves(None)), len(reads)) == (12, 36, 1)
