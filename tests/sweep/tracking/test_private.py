"""It fails when a release of MLflow moves what tracking/private.py relies on, or when another
module starts to rely on such things."""

import ast
import json
import math
import random
import re
import sqlite3
from contextlib import closing, nullcontext
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from mlflow.entities import Metric, RunTag

import sweep
from sweep.tracking import embedded, private
from sweep.tracking.client import MlflowClient, connect
from sweep.tracking.private import create_database, latest_schema, upgrade_database

DOCUMENTED_MODULES = {"mlflow", "mlflow.entities", "mlflow.exceptions"}
DOCUMENTED_TAGS = {"mlflow.runName", "mlflow.parentRunId", "mlflow.source.git.commit"}
SQL = r"\b(SELECT .* FROM|UPDATE |DELETE FROM|INSERT INTO|ALTER TABLE)"


def private_uses(file):
    source = file.read_text("utf-8")
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=str(name)) | ast.alias(name=name):
                if name.startswith("mlflow.") and name not in DOCUMENTED_MODULES:
                    yield name
            case ast.Attribute(value=ast.Name(id="mlflow"), attr=name) if name != "__version__":
                yield name
            case ast.Constant(value=str(text)):
                is_tag = re.match(r"mlflow\.(?!db$)\w", text) and text not in DOCUMENTED_TAGS
                if is_tag or re.search(SQL, text):
                    yield text
    if file.parent.name == "tracking" and "SLF001" in source:  # ruff finds the private attributes
        yield "SLF001"


def test_no_other_module_uses_the_internals_of_the_sweep_s_mlflow():
    root = Path(sweep.__file__).parent
    ours = [file for file in root.rglob("*.py") if file.parent.name != "startup"]
    found = {str(file.relative_to(root)): uses for file in ours if (uses := [*private_uses(file)])}
    del found["tracking/private.py"]
    assert found == {}


def test_the_ui_knows_each_name_in_the_view_and_its_link():
    scripts = Path(files("mlflow") / "server/js/build/static/js").glob("*.js")
    ui = "".join(script.read_text("utf-8") for script in scripts)
    view = json.loads(private.saved_view("", "", [], ("metrics.`y`", True)))
    query = dict(parse_qsl(private.view_place("1").partition("?")[2]))
    names = [*view, *json.loads(view["state"]), *query, query["workflowType"]]
    names += [*private.KIND_TAG, *private.KIND_TAG.values(), private.VIEW_TAG.removesuffix("sweep")]
    assert [name for name in names if name not in ui] == []


def test_the_git_tags_are_those_that_mlflow_sets():
    from mlflow.utils import mlflow_tags

    for name in ("commit", "branch", "dirty"):
        assert private.GIT_PREFIX + name == getattr(mlflow_tags, f"MLFLOW_GIT_{name.upper()}")


def test_the_tables_give_the_tags_and_take_a_new_place_for_the_artifacts(tmp_path):
    database, old, new = tmp_path / "mlflow.db", "file:///old", "file:///new"
    create_database(f"sqlite:///{database}", old)
    client = MlflowClient(f"sqlite:///{database}")
    run_id = client.create_run("0", tags={"colour": "red"}).info.run_id
    assert private.schema_of(database) == latest_schema()
    assert private.tag_values(database, "colour") == ["red"]
    assert private.artifact_root_of(database) == old
    private.move_artifact_root(database, old, new)
    assert client.get_experiment("0").artifact_location == f"{new}/0"
    assert private.run_folder(client.get_run(run_id).info) == f"{new}/0/{run_id}"


def test_metrics_that_are_written_in_bulk_make_the_rows_that_mlflow_makes(tmp_path):
    draw = random.Random(0).choice
    values = [0.0, 1.5, -2.0, math.nan, math.inf, -math.inf]
    batches = [
        [Metric(draw("abc"), draw(values), draw([1, 2]), draw([-1, 0, 1])) for _ in range(4)]
        for _ in range(30)
    ]

    def rows(is_in_bulk):
        create_database(uri := f"sqlite:///{tmp_path}/{is_in_bulk}.db", tmp_path.as_uri())
        client = MlflowClient(uri)
        run_id, states = client.create_run("0", run_name="r").info.run_id, []
        file, other = tmp_path / f"{is_in_bulk}.db", client.create_run("0").info.run_id
        with closing(sqlite3.connect(file)) as database:
            for pair in zip(batches[::2], batches[1::2], strict=True):
                with private.in_bulk(client, file) if is_in_bulk else nullcontext():
                    before = client.get_run(run_id).to_dictionary()
                    for batch in pair:
                        client.log_batch(run_id, batch, tags=[RunTag(batch[0].key, str(batch))])
                    client.set_terminated(run_id, "FAILED", len(states) + 1)
                    client.update_run(other, ["KILLED", "RUNNING"][len(states) % 8 // 4])
                    is_held = str(client.get_run(run_id).to_dictionary()) == str(before)
                    assert is_held == is_in_bulk
                ends = database.execute("SELECT status, end_time FROM runs ORDER BY rowid")
                states.append(ends.fetchall())
                for table in ("metrics", "latest_metrics", "tags"):
                    found = database.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", [run_id])
                    states.append(sorted([v for v in row if v != run_id] for row in found))
        return states

    assert rows(True) == rows(False)


def test_a_new_database_has_the_latest_schema_and_its_artifacts_can_be_deleted(tmp_path):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    create_database(uri, (tmp_path / "files").as_uri())
    upgrade_database(uri)
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [(latest_schema(),)]
    client = MlflowClient(uri)
    run_id = client.create_run("0").info.run_id
    for name in ("kept.txt", "gone.txt"):
        client.log_text(run_id, "", name)
    private.artifacts_of(client, client.get_run(run_id).info).delete_artifacts("gone.txt")
    assert [file.name for file in tmp_path.glob("files/**/*.txt")] == ["kept.txt"]


def test_the_database_is_made_after_a_first_attempt_ran_out_of_disk(tmp_path, monkeypatch):
    def cut_short(uri, _):
        engine = private.SqlAlchemyStore._get_or_create_engine(uri)
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE experiments (half_made)")
        raise OSError("full")

    monkeypatch.setenv("SWEEP_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(private, "create_database", cut_short)
    with pytest.raises(OSError, match="full"):
        embedded.make_ready()
    monkeypatch.setattr(private, "create_database", create_database)
    embedded.make_ready()
    assert [file.name for file in tmp_path.glob("*.db*")] == ["mlflow.db"]


@pytest.mark.parametrize("cache", ["whole", "damaged", "unwritable"])
def test_a_second_store_starts_empty_and_keeps_its_own_artifacts(tmp_path, monkeypatch, cache):
    if cache == "unwritable":
        (tmp_path / "cache").touch()  # so that no folder can be made there
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for store in (tmp_path / "first", tmp_path / "second"):
        monkeypatch.setenv("SWEEP_HOME", str(store))
        client = connect()
        assert client.create_experiment("same name") == "1"
        assert client.create_run("0").info.artifact_uri.startswith(store.as_uri())
        if cache == "whole":
            monkeypatch.setattr(private, "create_database", None)
        elif cache == "damaged":
            (file,) = tmp_path.glob("cache/*/*/*")
            file.write_bytes(file.read_bytes()[:-100])
