import threading

import pytest

from sweep.complaints import Complaint
from sweep.planning.schema import Resources
from sweep.running.outbox import Outbox
from sweep.running.queue import TrialQueue
from sweep.running.resources import Allotment, Node, allot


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
