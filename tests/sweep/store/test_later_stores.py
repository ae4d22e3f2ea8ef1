"""What a later release, or a later MLflow, has written is refused and left as it is."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import sweep
from sweep.masking import Mask
from sweep.store.folder import SweepFolder
from sweep.store.owner import claim
from sweep.store.plan import load_plan, save_plan
from sweep.tracking.backlog import Backlog

RELEASE = Path(__file__).parents[1] / "fixtures/stores/0.1"
READERS = [
    "status paired",
    "best paired --metric score --goal maximize",
    "export paired --out out.csv",
    "export search --out out.db",
    "analyze paired",
    "analyze paired search",
    "power paired",
    "backfill paired --with study.py:count_steps",
]
RUNS = ["run paired.yaml", "run search.yaml", "run paired.yaml --set name=new"]


@pytest.fixture
def lab(lab):
    shutil.copytree(RELEASE, lab.folder, dirs_exist_ok=True)
    for lock in [*lab.home.rglob("lock"), *lab.home.glob(".*.lock")]:
        lock.unlink()
    return lab


def contents(folder):
    paths = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def change_mlflow(lab, statement):
    with closing(sqlite3.connect(lab.home / "mlflow.db")) as database, database:
        assert database.execute(statement).rowcount


def assert_refused_untouched(lab, commands, said):
    before = contents(lab.folder)
    for command in commands:
        assert said in lab.refusal(*command.split()), command
        assert contents(lab.folder) == before, command


@pytest.mark.parametrize("name", ["journal.jsonl", "plan.json", "analyses.jsonl"])
def test_every_command_refuses_a_store_with_a_file_of_a_later_format(lab, name):
    file = lab.home / "sweeps/paired" / name
    file.write_text('{"format": 3, "the rest": "may be anything"}\nat all')
    said = f"{file} has format 3, and this version of sweeplab reads format 2"
    assert_refused_untouched(lab, [*READERS, *RUNS, "status", "ui"], said)
    with pytest.raises(sweep.InputError, match="Upgrade sweeplab"):
        sweep.runs("paired")


def test_a_store_that_holds_only_mlflow_is_refused_too(lab):
    shutil.rmtree(lab.home / "sweeps")
    change_mlflow(lab, "UPDATE tags SET value = '3' WHERE key = 'sweep.format'")
    assert_refused_untouched(lab, [*READERS, "ui"], "mlflow.db has format 3")


def test_a_later_release_s_sweep_in_a_team_s_mlflow_is_neither_read_nor_replaced(lab, monkeypatch):
    change_mlflow(lab, "UPDATE tags SET value = '3' WHERE key = 'sweep.format'")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{lab.home}/mlflow.db")
    folder = SweepFolder.named("paired")
    save_plan(replace(load_plan(folder), home=str(lab.home)), folder)  # as if it had run here
    shutil.rmtree(folder.earlier_plans)
    claim(folder)
    before = contents(lab.folder)
    with pytest.raises(sweep.InputError, match="`paired` in MLflow has format 3"):
        Backlog(load_plan(folder), folder, Mask())
    assert contents(lab.folder) == before
    monkeypatch.setenv("SWEEP_HOME", str(lab.folder / "elsewhere"))
    assert_refused_untouched(lab, READERS, "in MLflow has format 3")


def test_a_sweep_in_mlflow_with_no_format_number_has_the_first(lab):
    shutil.rmtree(lab.home / "sweeps")
    change_mlflow(lab, "DELETE FROM tags WHERE key = 'sweep.format'")
    assert lab.json("status", "paired")["counts"]["finished"] == 6


def test_a_later_export_is_refused(lab):
    beside = lab.folder / "exported.sweep.yaml"
    beside.write_text("format: 3\ndesign: {unheard of: true}\n")
    assert_refused_untouched(lab, ["analyze exported.csv", "power exported.csv"], "has format 3")


@pytest.mark.parametrize("said", ["If a later MLflow wrote it", "is damaged"])
def test_a_database_that_mlflow_cannot_open_stays_with_a_way_on(lab, said):
    database = lab.home / "mlflow.db"
    change_mlflow(lab, "UPDATE alembic_version SET version_num = 'of2030'")
    if said == "is damaged":
        database.write_bytes(database.read_bytes()[100:])
    before = database.read_bytes()
    message = lab.refusal("ui")
    assert said in message
    assert "move it away: `sweep run` then fills a new one" in message
    assert database.read_bytes() == before
    assert not list(lab.home.glob("*.partial*"))
    assert lab.json("status", "paired")["counts"]["finished"] == 6


def test_a_sweep_file_in_place_of_a_name_gets_the_name(lab):
    assert "Give its name: paired." in lab.refusal("status", "paired.yaml")
    assert "sweep run new.yaml" in lab.refusal("export", "new.yaml", "--out", "out.csv")
