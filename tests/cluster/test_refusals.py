import pytest

from tests.cluster.hosts import ROOT

WRONG = "not-the-right-secret"


@pytest.mark.parametrize("storage", ["/tmp/not-shared", "null"])
def test_storage_that_the_nodes_do_not_share_is_refused(storage, laptop, walkers):
    said = laptop.submit("unshared", f"storage={storage}", code=2).stderr
    assert "storage" in said.partition("Error:")[2]
    assert walkers.beginnings() == {}


def test_a_worker_with_other_code_is_refused(cluster, laptop, walkers):
    worker, module = cluster.workers[0], ROOT / "blm/study.py"
    (worker.home / "older.py").write_text("")
    worker.run("mount", "--bind", "older.py", module)  # which that host alone sees
    try:
        said = laptop.submit("stale", code=2).stderr
    finally:
        worker.run("umount", module)
    assert f"the node {worker.address} has sweeplab" in said
    assert walkers.beginnings() == {}


@pytest.mark.parametrize(
    ("variable", "hint"),
    [
        ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN"),
        ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_PASSWORD"),
        ("AWS_SECRET_ACCESS_KEY", "storage"),
    ],
)
def test_a_wrong_secret_is_refused_and_not_shown(variable, hint, laptop, walkers):
    done = laptop.submit("locked-out", code=2, **{variable: WRONG})
    assert hint in done.stderr.partition("Error:")[2]
    assert WRONG not in done.stdout + done.stderr
    assert walkers.beginnings() == {}


def test_the_address_of_something_else_is_refused(cluster, services, laptop):
    rays_own_port = f"{cluster.head.address}:6379"
    assert "usual port is 8265" in laptop.submit("lost", address=rays_own_port, code=2).stderr
    from_outside = f"{cluster.head.address}:8265"  # the dashboard listens on loopback only
    assert "tunnel" in laptop.sweep("status", address=from_outside, code=2).stderr
    mlflow = services.mlflow_login["MLFLOW_TRACKING_URI"]
    assert "not as Ray" in laptop.sweep("status", address=mlflow, code=2).stderr
