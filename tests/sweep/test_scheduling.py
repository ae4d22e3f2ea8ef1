import pickle
import threading
from unittest.mock import Mock

import pytest
from sweep.worker.outbox import Outbox

from analysis.validation import Complaint
from sweep.backend.resources import Allotment, Node, allot
from sweep.config.schema import Resources
from sweep.driver.preflight import conclude
from sweep.scheduler.scheduler import TrialQueue


def test_a_failure_is_retried_at_once_until_the_retries_are_used():
    queue = TrialQueue("ab", retries=2, may_give_up=True)
    attempts = [(queue.take(), queue.fail("a", "bug")) for _ in range(3)]
    assert attempts == [("a", True), ("a", True), ("a", False)]
    assert (queue.take(), queue.waiting) == ("b", 0)


@pytest.mark.parametrize(
    ("causes", "hopeless"),
    [("xxxxx", True), ("xxxx", False), ("xxxxy", False), ("xxxx.xx", False), ("-xxxxx", False)],
)
def test_a_sweep_is_hopeless_when_its_first_five_fail_alike(causes, hopeless):
    queue = TrialQueue("abcdefgh", retries=0, may_give_up=True)
    for cause in causes:  # "." finishes, and "-" is still running
        key = queue.take()
        if cause == ".":
            queue.finish(key)
        elif cause != "-":
            queue.fail(key, cause)
    assert queue.hopeless == hopeless


def test_five_quick_failures_do_not_end_the_trials_that_run_beside_them(capsys):
    queue = TrialQueue("abcdefgh", retries=0, may_give_up=True)
    for key in [queue.take() for _ in range(7)]:
        assert not queue.hopeless
        queue.fail(key, "died")
    assert queue.hopeless
    conclude(Mock(failures=[], headline=""), queue)
    assert "the first 7 trials all failed" in capsys.readouterr().err


@pytest.mark.parametrize(("has_ended", "examined"), [(False, ["job"]), (True, [])])
def test_only_a_trial_that_did_not_end_has_its_folder_salvaged(monkeypatch, has_ended, examined):
    """The folder of one that did may belong to its retry by now."""
    from sweep.backend import tune

    seen, reported, driver, trial = [], threading.Event(), Mock(), Mock(error_file="")
    driver.ask = lambda request, *_: reported.set() if request == "lost" else "job"
    monkeypatch.setattr(tune.nodes, "examine", lambda node, job: seen.append(job))
    messenger = tune._Messenger(driver)
    messenger.on_trial_start(0, [], trial)
    result = {"node": "n", "events": pickle.dumps([]), "last": has_ended}
    messenger.on_trial_result(0, [], trial, result)
    messenger.on_trial_error(0, [], trial)
    assert reported.wait(60)
    assert seen == examined


def test_tune_takes_a_kill_for_want_of_memory_as_one_worker_s_death(monkeypatch):
    from ray.exceptions import OutOfMemoryError, RayActorError

    from sweep.backend.tune import RayActorManager, _outlast_killed_workers

    monkeypatch.setattr(RayActorManager, "_actor_task_failed", RayActorManager._actor_task_failed)
    _outlast_killed_workers()
    task, kill = Mock(), OutOfMemoryError("running low on memory")
    RayActorManager._actor_task_failed(Mock(), tracked_actor_task=task, exception=kill)
    _, told = task._on_error.call_args.args
    assert isinstance(told, RayActorError)
    assert "running low on memory" in str(told)


@pytest.mark.parametrize(
    ("wanted", "nodes", "expected"),
    [
        ({}, [Node(8, 0)], Allotment(1, 0, 8)),
        ({}, [Node(8, 0), Node(16, 2)], Allotment(1, 0.25, 8)),
        ({"gpu": 0}, [Node(8, 2)], Allotment(1, 0, 8)),
        ({"gpu": 0.4}, [Node(8, 2)], Allotment(1, 0.4, 4)),
        ({"cpu": 0.1, "gpu": 0}, [Node(1, 0)], Allotment(0.1, 0, 10)),
        ({"cpu": 3, "gpu": 2}, [Node(8, 8), Node(2, 8)], Allotment(3, 2, 2)),
    ],
)
def test_slots_follow_from_the_resources(wanted, nodes, expected):
    assert allot(Resources(**wanted), 0.25, nodes) == expected


def test_a_trial_must_fit_on_one_node():
    with pytest.raises(Complaint, match="no node has that"):
        allot(Resources(cpu=4, gpu=1), 1, [Node(8, 0), Node(2, 1)])


def test_a_flush_returns_only_once_its_batch_is_confirmed():
    outbox = Outbox()
    outbox.put(0, 1.0, {"x": 2.0})
    flush = threading.Thread(target=outbox.flush)
    flush.start()
    assert outbox.take(60) == ([{"event": "points", "points": [(0, 1.0, {"x": 2.0})]}], False)
    flush.join(0.1)
    assert flush.is_alive()
    outbox.take(0)
    flush.join(60)
    assert not flush.is_alive()


def test_ray_gets_three_goes_at_starting_each_without_the_last_one_s_processes(monkeypatch):
    from sweep.backend import nodes

    calls, slow = Mock(), Exception("timed out during startup")
    monkeypatch.setattr(nodes, "ray", calls)
    monkeypatch.setattr(nodes, "end_children", calls.end_children)
    calls.init.side_effect = [slow, None, slow, slow, slow]
    nodes.start("scratch")
    assert [name for name, _, _ in calls.mock_calls] == ["init", "shutdown", "end_children", "init"]
    with pytest.raises(Exception, match="timed out"):
        nodes.start("scratch")
