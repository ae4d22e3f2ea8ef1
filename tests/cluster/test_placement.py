from collections import Counter

import pytest
import yaml

from tests.cluster.hosts import ROOT, wait_until
from tests.cluster.services import BIN


def places(notes):
    return Counter((note.node, note.gpu) for note in notes)


def test_two_trials_share_each_gpu(cluster, laptop, walkers):
    walkers.hold(first=0)
    laptop.submit("halves", "resources={cpu: 0.5, gpu: 0.5}")
    walkers.wait_for(4)
    assert laptop.status("halves")["counts"]["running"] == 4  # though the CPUs allow all six
    assert places(walkers.notes("begins")) == {(worker, "0"): 2 for worker in cluster.workers}
    walkers.release()
    assert "6 finished" in laptop.finish("halves")


def test_no_gpu_is_shared_while_another_nodes_is_idle(cluster, laptop, walkers):
    walkers.hold(first=0)
    laptop.submit("apart", "resources={cpu: 0.25, gpu: 0.25}", "grid.walker=[0, 1]")
    assert places(walkers.wait_for(2)) == {(worker, "0"): 1 for worker in cluster.workers}
    walkers.release()
    assert "2 finished" in laptop.finish("apart")


def test_a_request_that_no_node_can_meet_is_refused(laptop):
    said = laptop.submit("greedy", "resources.gpu=2", code=2).stderr
    assert "resources.gpu" in said
    assert "no node" in said


def test_such_a_request_waits_where_the_kinds_of_node_are_unknown(cluster, services):
    head = cluster.head
    (head.home / "pod").mkdir()
    (head.home / "pod/pod.yaml").write_text("command: echo\nresources: {gpu: 2}")
    driver = head.start(
        *(BIN / "sweep", "run", "pod/pod.yaml", "--address=auto"),
        **services.mlflow_login,
        RAY_CLOUD_INSTANCE_ID="head-pod",  # as under KubeRay
    )
    wait_until(
        lambda: driver.poll() is not None or "2 GPU." in head.log.read_text(), "the sweep to wait"
    )
    assert "Waiting for a node with 1 CPU and 2 GPU." in head.log.read_text()
    [process] = [each for each, command in head.processes() if "sweep run pod/" in command]
    process.terminate()
    assert driver.wait() == 130


@pytest.fixture
def scaled_to_zero(cluster):
    """The head has the file that `ray up` leaves there, and no worker yet."""
    file = cluster.head.home / "ray_bootstrap_config.yaml"
    launched = yaml.safe_load((ROOT / "ray_cluster.yaml").read_text())
    sizes = ("max_workers", "head_node_type", "available_node_types")
    file.write_text(yaml.safe_dump({key: launched[key] for key in sizes}))
    for worker in cluster.workers:
        worker.power_off()
    cluster.wait_for_nodes(1)
    yield
    file.write_text("{}\n")


@pytest.mark.usefixtures("scaled_to_zero")
def test_a_sweep_says_why_it_waits_for_gpu_workers_and_leaves_out_an_unfit_one(
    cluster, laptop, walkers
):
    walkers.hold(first=0)
    laptop.submit("patient", "resources={cpu: 0.5, gpu: auto}")
    wait_until(lambda: cluster.would_launch() == {"gpu": 6}, "a node to be wanted for each trial")
    cluster.autoscaler("fail_to_launch")
    fit, unfit = cluster.workers
    cluster.start_workers(unfit, AWS_ACCESS_KEY_ID="other", AWS_SECRET_ACCESS_KEY="wrong")
    journal = cluster.head.home / "sweep-runs/sweeps/patient/journal.jsonl"
    wait_until(lambda: "; left out" in journal.read_text() or walkers.notes("begins"), "its check")
    waiting = laptop.status("patient")["waiting"]
    assert waiting.startswith("a node with 0.5 CPU and 1 GPU (the autoscaler cannot start a `gpu`")
    assert "(MaxSpotInstanceCountExceeded): The quota is 0" in waiting
    assert f"left out: the node {unfit.address} cannot use the storage" in waiting
    wait_until(lambda: cluster.would_launch() == {"gpu": 6}, "the unfit node to hold no trial")

    cluster.start_workers(fit)  # as the autoscaler would
    assert places(walkers.wait_for(1)) == {(fit, "0"): 1}
    unfit.power_off()
    cluster.start()  # now with the driver's keys
    assert places(walkers.wait_for(2)) == {(worker, "0"): 1 for worker in cluster.workers}
    wait_until(lambda: cluster.would_launch() == {"gpu": 4}, "the demand to fall")
    walkers.release()
    said = laptop.finish("patient")  # with `retries: 0`
    assert "6 finished" in said
    assert "The quota is 0" in said
    assert said.count("goes on without that node") == 1
