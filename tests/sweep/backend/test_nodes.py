"""What the backend learns from an autoscaler. tests/cluster has the real one fail."""

import time

import pytest

from sweep.backend import nodes, private
from sweep.backend.resources import Node

KINDS = "available_node_types: {gpu: {resources: {CPU: 4, GPU: 1}, max_workers: 2}}"
PREAMBLE = "launch failed with Failed to launch 2 nodes of type gpu with request id 7-a: "


@pytest.mark.parametrize(
    ("is_managed", "file", "expected"),
    [
        (False, "{}", []),
        (True, KINDS, [Node(4, 1, count=2)]),
        (True, "{}", None),
        (True, "available_node_types: {gpu: {}}", None),
    ],
    ids=["started by hand", "by the launcher", "by KubeRay", "without resources"],
)
def test_which_kinds_of_node_can_be_started(monkeypatch, tmp_path, is_managed, file, expected):
    (tmp_path / "ray_bootstrap_config.yaml").write_text(file)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_CLOUD_INSTANCE_ID", "head")
    if not is_managed:
        monkeypatch.delenv("RAY_CLOUD_INSTANCE_ID")
    monkeypatch.setattr(private, "autoscaler_groups", list)
    assert nodes.launchable() == expected


@pytest.mark.parametrize(
    ("age", "details", "expected"),
    [
        (5, "", "the autoscaler cannot start a `gpu` node: No quota"),
        (5, "At most\n2 pods.", "the autoscaler cannot start a `gpu` node: At most 2 pods"),
        (3600, "", ""),
    ],
)
def test_a_recent_failure_is_given_in_the_clouds_words(
    monkeypatch, tmp_path, age, details, expected
):
    (tmp_path / "logs").mkdir()
    lines = ["gpu: Earlier.", "gpu: No quota.", "cpu: Another kind."]
    log = "".join(f"INFO -- Failed to launch 2 nodes of type {line}\n" for line in lines)
    (tmp_path / "logs/monitor.log").write_text(log)
    failed = [(time.time() - age, "gpu", PREAMBLE + details), (1, "gpu", "Long ago.")]
    monkeypatch.setattr(private, "failed_launches", lambda: failed)
    monkeypatch.setattr(nodes, "node_scratch", lambda: tmp_path / "sweeplab")
    assert nodes.launch_failure() == expected
