"""Trials get a GPU only if a kernel runs on it. torch and nvidia-smi are stand-ins."""

import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import sweep
from sweep.backend.ray_backend import RayBackend
from sweep.backend.resources import allot
from sweep.driver import execution
from sweep.worker import gpu
from tests.gpu import needs_gpu

TORCH = """
    import os, types
    __version__, version = "2.13.0+cu130", types.SimpleNamespace(cuda="13.0")
    cuda = types.SimpleNamespace(device_count=lambda: 1, is_available=lambda: True)
    def manual_seed(seed): ...
    class ones:
        def __init__(self, size, device): ...
        def item(self): ...
        def add(self, other):
            if error := os.environ["CARD_ERROR"]:
                raise RuntimeError(error)
            return self
"""
STUDY = """
    import os
    def train(params, trial):
        return {"told": trial.device, "sees": os.environ.get("CUDA_VISIBLE_DEVICES") != ""}
"""
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device\nFor debugging…"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update it"
V100 = "Tesla V100-SXM2-16GB, 580.65.06, 7.0"
PIP = "pip install torch==2.13.0+{0} --index-url https://download.pytorch.org/whl/{0}"


@pytest.fixture
def node(lab, monkeypatch, tmp_path_factory):
    """Gives the machine a card, on which a kernel ends in `error`."""
    folder = tmp_path_factory.mktemp("node")
    lab.write(folder / "torch.py", TORCH)
    for name in ("PYTHONPATH", "PATH"):
        monkeypatch.setenv(name, str(folder), prepend=os.pathsep)
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": 2, "GPU": 2}))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(error, card=V100):
        monkeypatch.setenv("CARD_ERROR", error)
        old = 'case "$*" in *compute_cap*) exit 2; esac\n' * ("470" in card)
        lab.write(folder / "nvidia-smi", f"#!/bin/sh\n{old}echo '{card}'\n").chmod(0o755)

    return install


@pytest.fixture(params=["at the start", "later"])
def joins(request, monkeypatch):
    """When the node joins. The driver cannot try one that an autoscaler has yet to start."""

    def unchecked(staging, backend):
        return allot(staging.sweep.file.resources, 1, backend.nodes())

    if request.param == "later":
        monkeypatch.setattr(execution, "usable_share", unchecked)
    return request.param


def said(result):
    return " ".join(result.stderr.split())


@pytest.mark.parametrize(
    ("error", "card", "ending"),
    [
        (NO_IMAGE, V100, PIP.format("cu126")),
        (OLD_DRIVER, "NVIDIA A100, 535.104.05, 8.0", PIP.format("cu126")),
        (OLD_DRIVER, "NVIDIA B200, 575.57, 10.0", PIP.format("cu129")),
        (OLD_DRIVER, "Tesla T4, 470.82", "Update the driver to 525 or later. For a matching"),
        (NO_IMAGE, "Tesla K80, 510.47, 3.7", "No build of torch 2.13.0 supports it."),
        ("CUDA unknown error", "NVIDIA H200, 580.65, 9.0", "for CUDA 13.0, so check the driver."),
        ("Found no NVIDIA driver", "NVIDIA-SMI has failed", "nvidia-smi lists no card."),
    ],
)
def test_the_message_has_the_cause_and_the_fix(node, error, card, ending):
    node(error, card)
    message = gpu.obstacle(os.environ)
    assert error[:18] in message
    assert ending in message
    assert "debugging" not in message


@pytest.mark.parametrize("error", ["", "CUDA error: out of memory"])
def test_a_card_that_works_or_is_only_full_is_no_obstacle(node, error):
    node(error)
    assert gpu.obstacle(os.environ) is None


@pytest.mark.slow
def test_the_real_torch_finds_no_card_where_all_are_hidden():
    message = gpu.obstacle(os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert message.startswith("torch cannot use the GPU: ")
    assert "Error" not in message


@needs_gpu
def test_a_real_gpu_is_no_obstacle():
    assert gpu.obstacle(os.environ) is None


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from torch import nn", "warn"),
        ("import lightning", "warn"),
        ("model.to(trial.device)", "warn"),
        ("import jax, torch", None),
        ("import numpy", None),
    ],
)
def test_only_a_study_that_needs_torch_depends_on_it(lab, code, expected):
    assert gpu.check_for("auto", [lab.write("study.py", code)]) == expected


@pytest.mark.slow
def test_auto_warns_once_and_uses_the_cpus(lab, node, joins):
    node(NO_IMAGE)
    lab.sweep("samples: 3", STUDY)
    text = said(lab.expect("run", "s.yaml"))
    assert text.count("Warning:") == 1
    assert "no kernel image" in text
    assert PIP.format("cu126") in text
    assert ("and 1 GPU" in text) == (joins == "later")
    runs = sweep.runs("s")
    assert runs[["told", "sees", "run.device"]].to_numpy().tolist() == [["cpu", False, "cpu"]] * 3


@pytest.mark.slow
def test_an_explicit_gpu_stops_until_it_works(lab, node, joins):
    node(OLD_DRIVER)
    lab.sweep("samples: 2\nresources: {gpu: 1}", STUDY)
    text = said(lab.expect("run", "s.yaml", code=1 if joins == "later" else 2))
    assert "is too old" in text
    assert PIP.format("cu126") in text
    node("")
    assert "torch" not in said(lab.expect("run", "s.yaml"))
    runs = sweep.runs("s")
    assert runs[["told", "sees", "run.device"]].to_numpy().tolist() == [["cuda", True, "cuda"]] * 2


@pytest.mark.slow
def test_a_programs_device_follows_its_share_whatever_torch_can_do(lab, node):
    node(NO_IMAGE)
    lab.write("a.sh", """echo "{\\"told\\": \\"$1\\"}" """)
    lab.write("s.yaml", "command: sh a.sh {device}")
    assert "torch" not in said(lab.expect("run", "s.yaml"))
    assert sweep.runs("s")[["told", "run.device"]].to_numpy().tolist() == [["cuda", "cuda"]]


@pytest.mark.slow
def test_ray_asks_the_node_itself(lab, node):
    node(NO_IMAGE)
    # Ray's sockets need a short path.
    with (
        TemporaryDirectory() as scratch,
        RayBackend(lab.folder / "log", Path(scratch), 1, None) as ray,
    ):
        node("")  # too late for the node, which has its environment
        assert ray.gpu_obstacle([]) is None
        assert re.match(r"on the node \S+, torch .* no kernel image", ray.gpu_obstacle(ray.nodes()))
