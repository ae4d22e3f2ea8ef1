import csv
import random
import shutil
import uuid

from tests.cluster.nodes import DASHBOARD
from tests.cluster.services import BIN, BUCKET


def test_the_team_server_has_each_trial_once_with_its_curve_and_files(
    undisturbed, tracker, tmp_path
):
    assert len(undisturbed) == 6
    for walker, walk in enumerate(undisturbed):
        x, curve = 64, []
        for step in range(6):
            x = x / 2 + walker + random.Random(walk["seed"] + step).random()
            curve.append((step, x))
        assert (walk["status"], walk["x"], walk["curve"]) == (("FINISHED", "active"), x, curve)
        assert walk["files"] == [f"step-{step}.txt" for step in range(6)]
    run = tracker.runs("calm")[0]
    assert run.info.artifact_uri.startswith("mlflow-artifacts:")
    assert float(tracker.file(run, "step-5.txt", tmp_path).read_text()) == run.data.metrics["x"]


def test_checkpoints_are_in_s3_and_no_disk_is_shared(undisturbed, cluster, services):
    keys = [entry["Key"] for entry in services.s3().list_objects_v2(Bucket=BUCKET)["Contents"]]
    for walk in undisturbed:
        assert any(f"/trials/{walk['trial']}/checkpoint" in key for key in keys)
    store = "/tmp/home/sweep-runs"
    cluster.head.run("test", "-d", store)
    cluster.workers[0].run("test", "-d", store, code=1)


def test_prepare_is_not_held_to_the_one_thread_that_ray_gives_a_job(undisturbed, cluster):
    assert (cluster.head.home / "sweep-runs/sweeps/calm/prepared/threads").read_text() == "all"


def test_the_hosts_have_no_route_beyond_each_other(cluster, services):
    for host in (*cluster.hosts, services.host):
        routes = host.run("ip", "route").stdout.splitlines()
        assert [route.split()[0] for route in routes] == ["10.77.0.0/24"]


def test_pull_brings_the_table_and_the_report(undisturbed, laptop):
    said = laptop.sweep("pull", "calm").stderr
    assert "Report: calm-report/report.html" in said
    assert "calm" in (laptop.folder / "calm-report/report.html").read_text()
    with (laptop.folder / "calm-report/runs.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["trial"], float(row["x"])) for row in csv.DictReader(file)]
    assert rows == [(walk["trial"], walk["x"]) for walk in undisturbed]
    assert "Did you mean `calm`" in laptop.sweep("pull", "calmm", code=2).stderr


def test_no_secret_reaches_a_log_a_store_or_the_jobs_record(undisturbed, cluster, services, laptop):
    logins = services.mlflow_login | services.s3_login
    secrets = [logins["MLFLOW_TRACKING_PASSWORD"], logins["AWS_SECRET_ACCESS_KEY"], cluster.token]
    secrets.append(mine := uuid.uuid4().hex)
    command = """command=[sh, -c, 'echo "$MINE"; test ${#MINE} = 32']"""
    settings = ("grid.walker=[0]", "secrets=[MINE]", "study=null", command)
    laptop.submit("secret", *settings, MINE=mine)  # a restarted head has forgotten the earlier jobs
    laptop.finish("secret")
    ours = [path for host in cluster.hosts for path in host.disk.glob("ray/session_2*/sweeplab")]
    assert {path.stat().st_mode & 0o777 for path in ours} == {0o700}
    jobs = cluster.ray("job", "list", "--address", DASHBOARD)
    assert "sweep-secret-1" in jobs
    assert [secret for secret in secrets if secret in jobs + laptop.heard] == []
    holders = [
        str(file.relative_to(host.disk))
        for host in cluster.hosts
        for file in host.disk.rglob("*")
        if file.is_file() and any(secret.encode() in file.read_bytes() for secret in secrets)
    ]
    assert holders == ["home/.ray/auth_token"] * 3


def test_the_head_can_backfill_after_the_jobs_folder_has_gone(
    undisturbed, cluster, services, tracker
):
    packages = list(cluster.head.disk.glob("ray/session_2*/runtime_resources/working_dir_files/*"))
    for package in packages:
        if (package / "sent-files").exists():
            shutil.rmtree(package / "sent-files")
    twice = "sweep-runs/submitted/calm/walk.py:twice"
    logins = services.mlflow_login | services.s3_login
    cluster.head.run(BIN / "sweep", "backfill", "calm", "--with", twice, "--address=auto", **logins)
    doubled = sorted(run.data.metrics["twice"] for run in tracker.runs("calm"))
    assert doubled == sorted(2 * walk["x"] for walk in undisturbed)
