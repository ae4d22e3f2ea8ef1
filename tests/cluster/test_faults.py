"""Each fault strikes when two trials have finished, two are in mid-trial and two are to come."""

import itertools
import time

import pytest

from tests.cluster.hosts import Host, wait_until
from tests.cluster.nodes import shut_down

ONCE, RESUMED = [0], [0, 3]
_NAMES = (f"fault-{number}" for number in itertools.count(1))


@pytest.fixture
def halfway(undisturbed, laptop, walkers):
    """The name of a sweep that has come that far."""
    name = next(_NAMES)
    walkers.hold(first=2)
    laptop.submit(name)
    assert [note.walker for note in walkers.wait_for(2)] == [2, 3]
    yield name
    walkers.release()


@pytest.mark.parametrize("lose", [Host.power_off, shut_down])
def test_a_lost_workers_trial_goes_on_elsewhere_without_a_retry(
    lose, halfway, laptop, walkers, tracker, undisturbed
):
    lost, spared = walkers.wait_for(2)
    lose(lost.node)
    walkers.release()
    laptop.finish(halfway)  # with `retries: 0`

    assert tracker.walks(halfway) == undisturbed
    assert walkers.beginnings() == {0: ONCE, 1: ONCE, 2: RESUMED, 3: ONCE, 4: ONCE, 5: ONCE}
    assert [note.node for note in walkers.notes("begins") if note.step] == [spared.node]


def test_a_killed_driver_loses_nothing(halfway, cluster, laptop, walkers, tracker, undisturbed):
    [driver] = [process for process, command in cluster.head.processes() if "sweep run" in command]
    driver.kill()
    laptop.finish(halfway, code=1)
    wait_until(lambda: not cluster.strays(), "the killed driver's trials to end")
    assert "did not succeed" in laptop.sweep("status", halfway).stderr

    walkers.release()
    laptop.submit(halfway)
    laptop.finish(halfway)
    assert tracker.walks(halfway) == undisturbed
    assert walkers.beginnings() == {0: ONCE, 1: ONCE, 2: RESUMED, 3: RESUMED, 4: ONCE, 5: ONCE}


def test_a_lost_head_goes_on_from_its_disk(halfway, cluster, laptop, walkers, tracker, undisturbed):
    cluster.power_off()  # Ray's workers cannot outlive their head
    cluster.start()
    status = laptop.status(halfway)
    assert not status["active"]
    assert (status["counts"]["finished"], status["counts"]["pending"]) == (2, 4)

    walkers.release()
    laptop.submit(halfway)
    laptop.finish(halfway)
    assert tracker.walks(halfway) == undisturbed
    assert walkers.beginnings() == {0: ONCE, 1: ONCE, 2: RESUMED, 3: RESUMED, 4: ONCE, 5: ONCE}


def test_outages_of_mlflow_and_the_bucket_lose_nothing(
    halfway, services, laptop, walkers, tracker, undisturbed
):
    services.kill_mlflow()
    back = time.monotonic() + 60
    services.kill_s3()
    walkers.hold(first=4)
    time.sleep(15)  # longer than the client's own retries
    services.revive_s3()
    walkers.wait_for(4)  # so two more have finished without MLflow
    time.sleep(max(0, back - time.monotonic()))
    services.revive_mlflow()
    wait_until(lambda: len(tracker.finished(halfway)) == 4, "MLflow to be caught up")

    services.kill_mlflow()  # until after the sweep's end
    walkers.release()
    assert "6 finished" in laptop.finish(halfway)
    services.revive_mlflow()
    assert len(tracker.finished(halfway)) == 4

    laptop.submit(halfway)
    laptop.finish(halfway)
    assert tracker.walks(halfway) == undisturbed
    assert walkers.beginnings() == dict.fromkeys(range(6), ONCE)


def test_stopping_and_submitting_again_resumes(
    halfway, cluster, laptop, walkers, tracker, undisturbed
):
    assert "already running" in laptop.submit(halfway, code=2).stderr
    assert laptop.status(halfway)["counts"]["running"] == 2
    laptop.sweep("stop")
    assert "Interrupted" in laptop.finish(halfway, code=130)
    wait_until(lambda: not cluster.strays(), "the stopped trials to end")

    walkers.release()
    laptop.submit(halfway)
    laptop.finish(halfway)
    assert tracker.walks(halfway) == undisturbed
    assert walkers.beginnings() == {0: ONCE, 1: ONCE, 2: RESUMED, 3: RESUMED, 4: ONCE, 5: ONCE}
