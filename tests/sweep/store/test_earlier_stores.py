"""Every release's store must open, resume and analyse. fixtures/stores/make.py writes one.

The expected values follow by hand from the study beside the store.
"""

import math
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import sweep
from sweep.results.stored import find_sweep
from sweep.store import checkpoint
from sweep.tracking.client import connect

RELEASES = sorted(Path(__file__).parents[1].glob("fixtures/stores/*.*/"))
PAIRED = {
    "status": ["finished"] * 6,
    "x": [1, 1, 2, 2, 3, 3],
    "arm": ["A", "B"] * 3,
    "steps": [4] * 6,
    "score": [1, 12, 2, 14, 3, 16],
    "seen": [[0, 1, 2, 3]] * 6,
    "F1@5 (%)": [math.inf] * 6,
    "steps_saved": [4] * 6,
}
SUGGESTED = [39, 65, 33, 18, 7]
SEARCH = ["finished", "pruned", "finished", "failed", "pending", "pending"]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def lab(lab, request):
    shutil.copytree(request.param, lab.folder, dirs_exist_ok=True)
    return lab


def losses(x, steps):
    return [(step, x + 3 - step) for step in range(steps)]


def assert_all_is_there():
    assert sweep.runs("paired")[list(PAIRED)].to_dict("list") == PAIRED
    runs, stored = sweep.runs("search"), find_sweep("search")
    assert (runs["status"].tolist(), runs["x"].dropna().tolist()) == (SEARCH, SUGGESTED)
    keys = runs["trial"][:5].tolist()
    for key, x, steps in zip(keys, SUGGESTED, [4, 3, 4, 2, 2], strict=True):
        assert [point[1:3] for _, point in stored.curves(key).points()] == losses(x, steps)
    assert stored.state[keys[3]].error == "RuntimeError: out of luck"
    assert (stored.files(keys[0]) / "steps.txt").read_text() == "0\n1\n2\n3\n"
    assert find_sweep("paired").extended_from() == 4


def assert_compared(report):
    (effect,) = pd.read_csv(report / "effects.csv").itertuples()
    assert (effect.level, effect.n, effect.estimate) == ("B", 6, pytest.approx(12))
    # For two groups, HC3 sums each one's variance over n - 1.
    assert effect.se == pytest.approx(math.sqrt(1 / 2 + 4 / 2))
    assert "The data are invented." in (report / "report.html").read_text()


def test_its_journals_give_every_trial_with_its_values_curves_and_files(lab):
    (lab.home / "mlflow.db").unlink()
    assert_all_is_there()
    assert lab.json("best", "search")[0]["params"] == {"x": 33}


def test_status_and_best_print_the_json_keys_that_scripts_rely_on(lab):
    status, (best,) = lab.json("status", "search"), lab.json("best", "search")
    assert " ".join(status).startswith("name total counts active waiting seconds_left failures ")
    assert status["counts"] == {"pending": 2, "running": 0, "finished": 2, "failed": 1, "pruned": 1}
    assert " ".join(status["failures"][0]) == "trial label error traceback"
    assert " ".join(best) == "group metric value trials unscored params candidates"


def test_its_mlflow_alone_gives_the_same(lab):
    shutil.rmtree(lab.home / "sweeps")
    assert_all_is_there()


def test_its_checkpoints_load(lab):
    key = sweep.runs("paired")["trial"][1]
    state = checkpoint.load(lab.home / f"sweeps/paired/trials/{key}/checkpoint.zip")
    assert (state["step"], state["extra"]) == (4, (b"\x00", None))
    assert (state["seen"].dtype, state["seen"].tolist()) == ("float64", [0, 1, 2, 3])
    weights = state["weights"]
    assert (str(weights.dtype), weights.tolist()) == ("torch.bfloat16", [[0.5, -2]])


def test_a_finished_sweep_runs_nothing_again_and_is_analysed(lab):
    result = lab.call("run", "paired.yaml")
    assert (result.exit_code, "none to run" in result.stderr) == (0, True)
    assert "Warning" not in result.stderr  # as of other code or data
    assert_compared(lab.home / "sweeps/paired/report")
    assert len(lab.mlflow_runs("paired")) == 6
    (companion,) = lab.mlflow_runs("paired (sweep)")  # so that the earlier release now refuses it
    assert companion.data.tags["sweep.format"] == "2"
    assert (lab.home / "sweeps/paired/plan.json").read_text().startswith('{"format": 2,')
    assert (
        "0 finished trials"
        in lab.call("backfill", "paired", "--with", "study.py:count_steps").stderr
    )


def test_its_export_is_analysed_with_no_store(lab):
    shutil.rmtree(lab.home)
    assert lab.call("analyze", "exported.csv", "--out", "out").exit_code == 0
    assert_compared(lab.folder / "out")


def test_an_interrupted_search_goes_on_from_its_checkpoints_in_the_same_runs(lab):
    connect()  # which upgrades the database, if MLflow is later than the store
    before = {run.data.tags["sweep.trial"]: run.info.run_id for run in lab.mlflow_runs("search")}
    result = lab.call("run", "search.yaml")
    assert (result.exit_code, "3 to run" in result.stderr) == (0, True)
    assert not re.search("with other|MLflow", result.stderr)

    table = sweep.runs("search")
    assert table["x"].tolist() == [*SUGGESTED, 46]
    assert table["loss"].dropna().tolist() == [39, 33, 18, 7]
    assert table["status"][[1, 5]].tolist() == ["pruned", "pruned"]
    listed = lab.mlflow_runs("search")
    runs = {run.data.tags["sweep.trial"]: run for run in listed}
    assert (len(before), len(listed)) == (5, 6)
    assert {key: runs[key].info.run_id for key in before} == before
    for row in table[table["status"] == "finished"].itertuples():
        assert runs[row.trial].info.status == "FINISHED"
        assert lab.curve(runs[row.trial], "loss") == losses(row.x, 4)
        assert lab.artifact(runs[row.trial], "steps.txt").read_text() == "0\n1\n2\n3\n"


@pytest.mark.parametrize("lab", RELEASES[1:], ids=lambda release: release.name, indirect=True)
@pytest.mark.parametrize("lost", ["mlflow.db", "sweeps"])
def test_its_stopped_confirmed_and_extended_sweeps_keep_their_decisions(lab, lost):
    (lab.home / lost).rename(lab.folder / "lost")
    assert lab.json("status", "stopped")["stopped"] == {"reason": "better", "draws": 4}
    runs, curves = sweep.runs("confirmed"), sweep.curves("confirmed")
    assert runs[["stage", "x", "best/step", "best/loss"]].to_numpy().tolist() == [
        ["search", 2, 3, 2],
        ["search", 3, 3, 3],
        *[["confirm", 2, 3, 2]] * 2,
    ]
    assert curves[curves["trial"] == runs["trial"][0]]["value"].tolist() == [5, 4, 3, 2]
    if lost == "mlflow.db":
        for name in ("stopped", "confirmed"):
            assert "none to run" in lab.expect("run", f"{name}.yaml").stderr


def schema_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def test_an_earlier_mlflow_s_database_is_upgraded_and_the_old_one_kept(lab):
    from alembic.command import downgrade
    from mlflow.store.db.utils import _get_alembic_config

    database = lab.home / "mlflow.db"
    downgrade(_get_alembic_config(f"sqlite:///{database}"), "-3")
    old = database.read_bytes()
    shutil.rmtree(lab.home / "sweeps")
    assert "Upgraded" in lab.call("status", "paired").stderr
    assert_all_is_there()
    (kept,) = lab.home.glob("mlflow-before-*.db")
    assert kept.read_bytes() == old
    assert schema_of(kept) != schema_of(database)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_it_names_no_place_on_the_machine_that_made_it(release):
    content = b"".join(file.read_bytes() for file in release.rglob("*") if file.is_file())
    places = set(re.findall(rb"/(?:tmp|var|private|root|work|Users|home/(?!ada))/?\w*", content))
    assert not places
    assert set(re.findall(rb'"host": ?"(.*?)"', content)) == {b"laptop"}
