import pytest

from analysis.validation import Complaint
from sweep.backend.resources import Allotment, Node, allot, fraction_for
from sweep.config.schema import Resources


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


@pytest.mark.parametrize(
    ("memory", "nodes", "gpu", "slots"),
    [
        (1.5 / 80, [Node(16, 1)], 0.0625, 16),
        (1.5 / 16, [Node(16, 1)], 0.125, 8),
        (1.5 / 80, [Node(64, 0), Node(10, 4)], 0.3333, 10),
        (0.001, [Node(128, 1)], 0.0208, 48),
        (2, [Node(8, 1)], 1, 1),
    ],
    ids=["cores", "memory", "cores for each card", "the clients of MPS", "too large to share"],
)
def test_a_card_takes_as_many_trials_as_fit(memory, nodes, gpu, slots):
    assert allot(Resources(), fraction_for(memory, 1, nodes), nodes) == Allotment(1, gpu, slots)


def test_a_trial_must_fit_on_one_node():
    with pytest.raises(Complaint, match="no node has that"):
        allot(Resources(cpu=4, gpu=1), 1, [Node(8, 0), Node(2, 1)])
