"""Nodes that are unfit, missing or unknown, without Ray. tests/cluster has them for real."""

import itertools
from importlib import metadata
from unittest.mock import Mock

import pytest

import sweep
from sweep.backend.local_backend import LocalBackend
from sweep.backend.resources import Node
from sweep.driver.left_out import LeftOut
from sweep.store import storage
from sweep.store.state import State
from sweep.worker import node, version
from sweep.worker.job import Access
from sweep.worker.reports import Began, Ended, Obstacle

UNFIT = Ended(Obstacle("the node n has no access.", is_unfit=True))
REQUEUED = Ended("interrupted")


@pytest.fixture
def access(tmp_path):
    (proof := tmp_path / "proof").touch()
    return Access(str(proof), None, {})


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Gives the version of a node that has these files."""
    roots = (tmp_path / str(number) for number in itertools.count())

    def version_with(files):
        monkeypatch.setattr(version, "_ROOT", root := next(roots))
        monkeypatch.setattr(version, "_SETUP", root / "setup")
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return version.installed()

    return version_with


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"sweep/a.py": b"x = 1\ny = 3\n"}, True),
        ({"analysis/io/b.py": b""}, True),
        ({"blm/study.py": b""}, True),
        ({"setup": b"pip install more"}, True),
        ({"sweep/a.py": b"x = 1\r\ny = 2\r\n"}, False),
        ({"sweep/__pycache__/a.cpython-311.pyc": b"", "sweep/.#a.py": b""}, False),
        ({"tests/test_a.py": b"", "numpy/core.py": b""}, False),
    ],
)
def test_the_version_follows_the_code_and_the_setup_alone(installed, change, counts):
    files = {"sweep/a.py": b"x = 1\ny = 2\n"}
    assert (installed(files) != installed(files | change)) == counts


def test_a_node_with_the_same_number_and_other_code_is_unfit(installed, access):
    drivers = Access(access.proof, installed({"sweep/a.py": b"new"}), {})
    assert node.obstacle(drivers) is None
    installed({"sweep/a.py": b"old"})
    assert f"has sweeplab {metadata.version('sweeplab')}+" in node.obstacle(drivers)


def test_a_local_sweep_does_not_mind_an_edit_of_sweeplab(lab, monkeypatch):
    monkeypatch.setattr(version, "installed", map(str, itertools.count()).__next__)
    lab.sweep("storage: kept")
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["status"].tolist() == ["finished"]


def test_a_node_that_is_denied_access_does_not_wait_as_for_an_outage(access, monkeypatch):
    monkeypatch.setattr(storage, "exists", Mock(side_effect=storage.StorageError("ACCESS_DENIED")))
    monkeypatch.setattr(storage.time, "sleep", lambda _: pytest.fail("it waited"))
    assert "cannot use the storage: ACCESS_DENIED" in node.obstacle(access)


def test_an_unfit_node_gets_one_warning_and_its_trials_go_back(access, capsys):
    left_out = LeftOut(access, State())
    assert [left_out.review(UNFIT, "id") for _ in range(20)] == [REQUEUED] * 20
    assert capsys.readouterr().err.count("has no access") == 1
    assert list(left_out.nodes) == ["id"]


def test_no_node_is_left_out_on_one_machine_or_if_the_driver_has_lost_the_storage_too(tmp_path):
    for access in (None, Access(str(tmp_path / "gone"), None, {})):
        assert LeftOut(access, State()).review(UNFIT, "id") == UNFIT


def test_ten_unfit_nodes_in_a_row_stop_the_sweep_unless_a_trial_runs(access):
    left_out = LeftOut(access, state := State())
    left_out.review(UNFIT, "before")
    left_out.review(Began(""), "fit")
    assert [left_out.review(UNFIT, str(n)) for n in range(10)] == [REQUEUED] * 9 + [UNFIT]
    state.running.add("key")
    assert left_out.review(UNFIT, "another") == REQUEUED


def test_a_gpu_is_awaited_only_where_the_kinds_of_node_are_unknown(lab, monkeypatch):
    lab.sweep("resources: {gpu: 1}")
    assert "no node has that" in lab.refusal("run", "s.yaml")

    def scale_up(self, share, usual=LocalBackend.start):
        usual(self, Mock(most_slots=1, gpu=0))

    monkeypatch.setattr(LocalBackend, "nodes", lambda _: [Node(0, 0)])
    monkeypatch.setattr(LocalBackend, "launchable", lambda _: None)
    monkeypatch.setattr(LocalBackend, "start", scale_up)
    said = " ".join(lab.expect("run", "s.yaml").stderr.split())
    assert "does not say which nodes it can start" in said
    assert "Waiting for a node with 1 CPU and 1 GPU" in said
