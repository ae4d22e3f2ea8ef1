import pytest

from analysis.validation import Complaint
from sweep.backend.resources import Allotment, Node, allot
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


def test_a_trial_must_fit_on_one_node():
    with pytest.raises(Complaint, match="no node has that"):
        allot(Resources(cpu=4, gpu=1), 1, [Node(8, 0), Node(2, 1)])
