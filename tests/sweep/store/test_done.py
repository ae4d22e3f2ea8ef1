"""A run with nothing to do keeps its report and leaves MLflow alone, and only then."""

from unittest.mock import Mock

import pytest

from sweep.driver import run
from sweep.tracking import process

STUDY = "def train(params, trial):\n    return {'y': params['x'] + trial.seed % 7}\n"
LATER = "def more(params, trial):\n    return {'z': 1}\n"


@pytest.fixture
def again(lab, monkeypatch):
    """Runs the sweep, and says which of the two it has redone."""
    lab.sweep("samples: 3\ngrid: {x: [0, 10]}\nanalysis: {compare: x, outcomes: [y]}", STUDY)
    spies = {"report": Mock(wraps=run._report), "mlflow": Mock(wraps=process._child)}
    monkeypatch.setattr(run, "_report", spies["report"])
    monkeypatch.setattr(process, "_child", spies["mlflow"])

    def again(*options):
        again.said = lab.expect("run", "s.yaml", *options)
        redone = " ".join(name for name, spy in spies.items() if spy.called)
        for spy in spies.values():
            spy.reset_mock()
        return redone

    assert again() == "report mlflow"
    return again


def test_only_what_is_out_of_date_is_done_again(lab, again):
    first, report = again.said, lab.home / "sweeps/s/report"
    assert again() == ""
    assert "y is 10" in again.said.stdout
    assert again.said.stdout == first.stdout
    assert again.said.stderr.splitlines()[-1] == f"Report: {report / 'report.html'}"

    lab.mlflow().delete_run(lab.mlflow_runs()[0].info.run_id)
    assert again() == "mlflow"
    assert len(lab.mlflow_runs()) == 6

    (report / "effects.csv").unlink()
    assert again() == "report mlflow"
    assert (report / "effects.csv").exists()

    assert again("--set=analysis.baseline=10") == "report mlflow"
    assert "lower" in again.said.stdout
    assert again("--set=analysis.baseline=10") == ""


def test_a_measure_that_reached_only_the_journal_is_caught_up(lab, again, monkeypatch):
    lab.write("later.py", LATER)
    with monkeypatch.context() as patch:
        patch.setattr("sweep.driver.backfill._report", lambda *_: False)
        patch.setattr(process.SyncProcess, "follow", lambda *_: None)
        lab.expect("backfill", "s", "--with", "later.py:more")
    assert again() == "report mlflow"
    assert [run.data.metrics["z"] for run in lab.mlflow_runs()] == [1] * 6
