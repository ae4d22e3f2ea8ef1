from unittest.mock import Mock

import pytest

from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from sweep.store.plan import Plan, PlannedTrial, save_plan
from tests.sweep.store.test_journal import finished, started


def test_files_that_mlflow_refuses_keep_no_result_out_and_follow_later(lab, monkeypatch):
    from sweep.tracking.client import MlflowClient
    from sweep.tracking.runs import ExperimentCopy

    folder, trials = SweepFolder.named("s"), [PlannedTrial(key, 0, 0, {}, key) for key in "abcde"]
    plan = Plan("s", "", "", "", "", "", False, {}, [], trials)
    with holding(folder) as journal:
        save_plan(plan, folder)
        for key in "abcde":
            lab.write(folder.path / "trials" / key / "files/weights", key)
            journal.record(started(key), finished(key, results={"y": 2}))
    copy = ExperimentCopy(plan, folder)
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifact", Mock(side_effect=OSError("too large")))
        with pytest.raises(OSError, match="too large"):
            copy.catch_up()
    copied = [(run.info.status, run.data.metrics) for run in lab.mlflow_runs()]
    assert copied == [("FINISHED", {"y": 2})] * 5

    ExperimentCopy(plan, folder).catch_up()
    assert {lab.artifact(run, "weights").read_text() for run in lab.mlflow_runs()} == set("abcde")
