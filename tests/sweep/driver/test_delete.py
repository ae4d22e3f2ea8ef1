import shutil
import tempfile

import pytest
from typer.testing import CliRunner

import sweep
from sweep.cli import app
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from sweep.tracking.client import MlflowClient

pytestmark = pytest.mark.usefixtures("without_report")

STUDY = """
    import os
    def train(params, trial):
        os.chdir(os.environ["LAB"])
        with open("calls", "a") as calls:
            calls.write(str(params["x"]))
        trial.log(0, {"y": len(open("calls").read())})
        (trial.dir / "weights").write_bytes(bytes(1_000_000))
        return {}
"""


def run(lab, *overrides):
    lab.sweep("grid: {x: [1, 2]}\nresources: {cpu: 2}", STUDY)
    return lab.expect("run", "s.yaml", *(f"--set={each}" for each in overrides))


def weights(folder):
    return len(list(folder.rglob("weights")))


def test_it_says_what_it_frees_and_deletes_only_on_a_yes(lab):
    run(lab, "storage=shared")
    run(lab, "name=other")
    assert "add --yes" in lab.refusal("delete", "s")
    declined = CliRunner().invoke(app, ["delete", "s"], input="\n")
    assert (declined.exit_code, weights(lab.folder)) == (1, 8)
    assert f"2.0 MB in {lab.folder}/shared/s/" in declined.stderr
    assert "2 runs in" in declined.stderr

    assert CliRunner().invoke(app, ["delete", "s"], input="y\n").exit_code == 0
    assert (weights(lab.folder / "shared"), weights(lab.home)) == (0, 4)
    names = {each.name for each in lab.mlflow().search_experiments(view_type=3)}
    assert names == {"Default", "other", "other (sweep)"}
    assert "other" in lab.refusal("delete", "s", "--yes")
    assert "2 to run" in run(lab).stderr


def test_stale_trials_go_and_run_afresh_if_they_return(lab):
    run(lab)
    assert "nothing to delete" in lab.expect("delete", "s", "--stale").stderr
    run(lab, "grid.x=[2]")
    kept = sweep.runs("s")
    assert "1 trial that left the plan" in lab.expect("delete", "s", "--stale", "--yes").stderr
    assert (weights(lab.home), len(lab.mlflow_runs())) == (2, 1)
    assert sweep.runs("s").equals(kept)
    assert "Warning" not in run(lab).stderr
    assert (lab.folder / "calls").read_text() == "121"


@pytest.mark.parametrize("is_older", [False, True])
def test_a_copy_deletes_only_what_it_made_and_a_moved_store_all_of_its_own(
    lab, monkeypatch, is_older
):
    run(lab, "storage=shared")
    if is_older:
        (lab.home / "sweeps/s/owner.json").unlink()
    for name in ("unused", "used"):
        monkeypatch.setenv("SWEEP_HOME", str(shutil.copytree(lab.home, lab.folder / name)))
    assert "1 to run" in run(lab, "storage=shared", "grid.x=[1, 2, 3]").stderr
    assert (weights(lab.folder / "shared"), len(list(lab.folder.glob("shared/s/*")))) == (3, 2)
    for name in ("used", "unused"):
        monkeypatch.setenv("SWEEP_HOME", str(lab.folder / name))
        assert "of which this is a copy" in lab.expect("delete", "s", "--yes").stderr
        assert weights(lab.folder / "shared") == 2
    monkeypatch.setenv("SWEEP_HOME", str(lab.home.rename(lab.folder / "moved")))
    lab.expect("delete", "s", "--yes")
    assert weights(lab.folder / "shared") == 0


def test_a_copy_does_not_take_over_when_its_original_has_moved(lab, monkeypatch):
    run(lab, "storage=shared")
    monkeypatch.setenv("SWEEP_HOME", str(shutil.copytree(lab.home, lab.folder / "copy")))
    lab.home.rename(lab.folder / "moved")
    lab.expect("delete", "s", "--yes")
    assert weights(lab.folder / "shared") == 2


def test_a_store_from_another_disk_goes_on_in_its_storage_but_may_be_a_copy(lab, monkeypatch):
    run(lab, "storage=shared")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        monkeypatch.setenv("SWEEP_HOME", shutil.move(lab.home, f"{disk}/store"))
        run(lab, "storage=shared", "grid.x=[1, 2, 3]")
        assert "If it was moved, remove" in lab.expect("delete", "s", "--yes").stderr
    assert [weights(place) for place in lab.folder.glob("shared/s/*")] == [3]


def test_the_user_s_own_files_stay_when_the_store_is_their_folder(lab, monkeypatch):
    monkeypatch.setenv("SWEEP_HOME", ".")
    run(lab)
    names = ("notes/plan.json", "notes/report/a.md", "s/todo.txt")
    mine = [lab.write(f"sweeps/{name}", '{"todo": 1}') for name in names]
    assert "sweep `notes`" in lab.refusal("delete", "notes", "--yes")
    assert "are no sweep's" in lab.refusal("run", "s.yaml", "--set=name=notes")
    assert "sweeplab did not make" in lab.expect("delete", "s", "--yes").stderr
    assert sorted(path for path in lab.folder.glob("sweeps/**/*") if path.is_file()) == mine


def test_a_running_sweep_is_refused(lab):
    run(lab)
    with holding(SweepFolder.named("s")):
        assert "already being run" in lab.refusal("delete", "s", "--yes")
    assert weights(lab.home) == 4


@pytest.mark.parametrize(
    ("link", "flags", "code"),
    [("sweeps/s", [], 2), ("sweeps/s/trials", [], 0), ("sweeps/s/trials", ["--stale"], 0)],
)
def test_what_a_link_leads_to_stays(lab, link, flags, code):
    run(lab)
    run(lab, "grid.x=[2]")
    for number, path in enumerate([lab.home / link, lab.home / "artifacts"]):
        path.symlink_to(shutil.move(path, lab.folder / f"elsewhere-{number}"))
    lab.expect("delete", "s", "--yes", *flags, code=code)
    assert [weights(lab.folder / f"elsewhere-{number}") for number in (0, 1)] == [2, 2]


def test_a_damaged_sweep_can_be_deleted_and_the_user_s_own_run_stays(lab):
    run(lab)
    mine = lab.mlflow().create_run(lab.mlflow_runs()[0].info.experiment_id).info.run_id
    for name in ("plan.json", "journal.jsonl"):
        (lab.home / "sweeps/s" / name).write_text("damaged\n")
    lab.expect("delete", "s", "--yes")
    assert (weights(lab.home), [each.info.run_id for each in lab.mlflow_runs()]) == (0, [mine])


@pytest.fixture
def team(lab, monkeypatch):
    from sweep.tracking.private import create_database

    uri = f"sqlite:///{lab.folder}/team.db"
    create_database(uri, (lab.folder / "team").as_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    run(lab)
    client = MlflowClient(uri)
    return lambda: client.search_runs([client.get_experiment_by_name("s").experiment_id])


def test_a_team_s_mlflow_is_left_alone(lab, team):
    assert "add --mlflow" in lab.expect("delete", "s", "--yes").stderr
    assert len(team()) == 2


def test_with_the_flag_only_this_store_s_runs_leave_a_team_s_mlflow(lab, team, monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setenv("SWEEP_HOME", str(lab.folder / "theirs"))
        run(lab, "grid.x=[3]")
        lab.expect("delete", "s", "--yes", "--mlflow")
    assert sorted(each.data.params["x"] for each in team()) == ["1", "2"]
    assert {each.name for each in MlflowClient().search_experiments()} == {
        "Default",
        "s",
        "s (sweep)",
    }
    shutil.copytree(lab.home, lab.folder / "copy")
    with monkeypatch.context() as copy:
        copy.setenv("SWEEP_HOME", str(lab.folder / "copy"))
        lab.expect("delete", "s", "--yes", "--mlflow")
    assert len(team()) == 2
    lab.expect("delete", "s", "--yes", "--mlflow")
    assert team() == []


def test_a_trial_that_returns_does_not_inherit_its_old_run_in_a_team_s_mlflow(lab, team):
    run(lab, "grid.x=[2]")
    lab.expect("delete", "s", "--stale", "--yes")
    run(lab)
    (again,) = [each for each in team() if each.data.params["x"] == "1"]
    history = MlflowClient().get_metric_history(again.info.run_id, "curve/y")
    assert [point.value for point in history] == [3]
