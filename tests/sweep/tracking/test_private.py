"""It fails when a release of MLflow moves what tracking/private.py relies on."""

import sqlite3
from contextlib import closing

import pytest

from sweep.tracking import embedded, private
from sweep.tracking.client import MlflowClient
from sweep.tracking.private import create_database, delete_artifact, latest_schema, upgrade_database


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
    delete_artifact(client, run_id, "gone.txt")
    assert [file.name for file in tmp_path.glob("files/**/*.txt")] == ["kept.txt"]


def test_the_database_is_made_after_a_first_attempt_ran_out_of_disk(tmp_path, monkeypatch):
    def cut_short(uri, _):
        engine = private.SqlAlchemyStore._get_or_create_engine(uri)
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE experiments (half_made)")
        raise OSError("full")

    monkeypatch.setenv("SWEEP_HOME", str(tmp_path))
    monkeypatch.setattr(private, "create_database", cut_short)
    with pytest.raises(OSError, match="full"):
        embedded.make_ready()
    monkeypatch.setattr(private, "create_database", create_database)
    embedded.make_ready()
    assert [file.name for file in tmp_path.glob("*.db*")] == ["mlflow.db"]
