from collections import Counter

import pytest
import yaml

from tests.cluster.hosts import ROOT, wait_until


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


def test_a_request_that_no_node_can_meet_is_refused(laptop):
    said = laptop.submit("greedy", "resources.gpu=2", code=2).stderr
    assert "resources.gpu" in said
    assert "no node" in said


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
def test_a_sweep_waits_for_gpu_workers_and_the_autoscaler_would_launch_them(
    cluster, laptop, walkers
):
    walkers.hold(first=0)
    laptop.submit("patient", "resources={cpu: 0.5, gpu: auto}")
    wait_until(lambda: cluster.would_launch() == {"gpu": 6}, "a node to be wanted for each trial")
    assert "Waiting for a node with 0.5 CPU and 1 GPU" in laptop.sweep("status").stdout

    cluster.start()  # as the autoscaler would
    assert places(walkers.wait_for(2)) == {(worker, "0"): 1 for worker in cluster.workers}
    wait_until(lambda: cluster.would_launch() == {"gpu": 4}, "the demand to fall")
    walkers.release()
    assert "6 finished" in laptop.finish("patient")
