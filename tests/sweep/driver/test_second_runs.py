"""Running again after the study, the project or the store has changed."""

import shutil

import sweep
from sweep.store.journal import journal_id
from sweep.tracking.reader import TrackedSweeps

STUDY = """
    import random, time
    from pathlib import Path
    from settings import Params, SCALE

    def prepare(all_params, dir):
        (dir / "split").write_text(f"{random.random()} {time.time()}")

    def train(params: Params, trial):
        trial.log(0, {"scale": SCALE})
        trial.save({})
        if params.n == 1 and SCALE == 100:
            raise ValueError("a bug")
        return {"split": (trial.prepared / "split").read_text(), "used": params.width}
"""
SETTINGS = """
    from dataclasses import dataclass
    SCALE = 100

    @dataclass
    class Params:
        n: int
        width: int = 10
"""
MEASURE = """
    def measure(params, trial):
        return {"measured_on": (trial.prepared / "split").read_text()}
"""


def test_edits_copies_and_deletions_mix_nothing_silently(
    lab, capsys, monkeypatch, tmp_path_factory
):
    lab.sweep("grid: {n: [0, 1]}\nretries: 0", STUDY)
    lab.write("settings.py", SETTINGS)
    assert sweep.run("s.yaml")["status"].tolist() == ["finished", "failed"]
    capsys.readouterr()

    # A fix, seen by the same process, leaves the prepared files alone.
    lab.write("settings.py", SETTINGS.replace("100", "1").replace("= 10\n", "= 999\n"))
    runs = sweep.run("s.yaml", keep_finished=True)
    assert "2 trials had other defaults (width)" in capsys.readouterr().err
    assert runs["width"].tolist() == runs["used"].tolist() == [10, 999]
    (split,) = set(runs["split"])
    lab.call("export", "s", "--out", "runs.csv")
    assert "Resumed after a change" in (lab.folder / "runs.sweep.yaml").read_text()

    # A copy of the project is backfilled by its own study, on the files that the trials had.
    copy = shutil.copytree(lab.folder, tmp_path_factory.mktemp("copy") / "project")
    lab.write(copy / "study.py", STUDY + MEASURE)
    with monkeypatch.context() as patch:
        patch.setenv("SWEEP_HOME", str(copy / "store"))
        assert lab.call("backfill", "s").exit_code == 0
        assert set(sweep.runs("s")["measured_on"]) == {split}

    sweep.run("s.yaml", {"grid.n": [0]})
    assert "and drops 1." in capsys.readouterr().err

    # Without its folder the sweep starts over, and its old runs make way.
    shutil.rmtree(lab.home / "sweeps/s")
    (fresh,) = set(sweep.run("s.yaml")["split"])
    assert fresh.split()[0] == split.split()[0]  # `prepare` is seeded
    assert [lab.curve(run, "scale") for run in lab.mlflow_runs()] == [[(0, 1)], [(0, 1)]]
    assert "are now under `s@" in capsys.readouterr().err
    journal = lab.home / "sweeps/s/journal.jsonl"
    (former,) = (name for name in TrackedSweeps().names() if name != f"s@{journal_id(journal)[:8]}")
    assert len(lab.mlflow_runs(former)) == 2
