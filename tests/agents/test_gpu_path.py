"""What can be checked of the GPU path on a CPU, and the rest where there is a GPU."""

import contextlib
import copy
import dataclasses
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch

from agents import study
from agents.cuda_graph import GraphedStep
from agents.data.datapoints import shuffled_batches
from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step, mean_objective
from benchmarks.local_trial import LocalTrial
from tests.gpu import HostTraffic, needs_gpu


@pytest.mark.parametrize("triton", [False, True])
@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_a_step_reads_no_value_and_copies_nothing_from_the_host(
    arch, triton, batch, splits, monkeypatch
):
    if triton:
        monkeypatch.setattr(
            pytest.importorskip("triton").KernelInterface, "__getitem__", mock.Mock()
        )
    game, batch = Game(Params(arch), splits.relations).to("meta"), batch.to("meta")
    with HostTraffic() as traffic:
        mean_objective(game, batch, triton).backward()
    assert traffic.operations == []
    assert all(weight.grad is not None for weight in game.parameters())


@pytest.fixture
def cuda(monkeypatch):
    """A stand-in for torch.cuda."""
    stand_in = mock.MagicMock()
    stand_in.stream = stand_in.graph = lambda *_, **__: contextlib.nullcontext()
    monkeypatch.setattr("agents.cuda_graph.torch", mock.Mock(cuda=stand_in))
    return stand_in


def test_a_replay_sees_each_new_batch(cuda, splits):
    inputs, output = [], torch.tensor(0)

    def step(batch):
        inputs.append(batch)
        return output.copy_(batch.event.sum()).clone() if len(inputs) <= 3 else output

    cuda.CUDAGraph().replay = lambda: output.copy_(inputs[-1].event.sum())
    batches = list(shuffled_batches(splits.validation, 128))
    expected = [batch.event.sum() for batch in batches]
    assert list(map(GraphedStep(step), batches)) == expected
    assert len(inputs) == 4
    assert [batch.event.sum() for batch in batches] == expected


def test_a_failed_capture_warns_once_and_trains_eagerly(cuda, splits):
    cuda.graph = mock.Mock(side_effect=RuntimeError("not permitted when stream is capturing"))
    step = mock.Mock(side_effect=lambda batch: batch.event.sum())
    batches = list(shuffled_batches(splits.validation, 128))
    with pytest.warns(RuntimeWarning, match="runs eagerly.*not permitted") as warned:
        results = list(map(GraphedStep(step), batches))
    assert results == [batch.event.sum() for batch in batches]
    assert (step.call_count, len(warned)) == (len(batches), 1)


def test_the_benchmarks_steps_run_with_torch_alone():
    script = """
import sys
for name in ("numba", "llvmlite", "ray", "mlflow", "pandas", "pydantic", "yaml", "rich", "typer"):
    sys.modules[name] = None
sys.modules["charset_normalizer"] = None
from benchmarks import training
work = training.load_workload("synthetic", "cpu")
for make in (training.baseline_step, training.product_step):
    print(make(training.CASES[0], work)(work.batches[0]).isfinite().item())
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.stdout.split() == ["True", "True"], done.stderr
    assert "Numba does not import" in done.stderr


@pytest.mark.filterwarnings("error:The training step could not be captured")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_a_graph_trains_as_eager_steps_do(arch, device, splits, monkeypatch):
    # With no dropout and no noise, the two must agree. A CPU has no graph, but keeps this running.
    monkeypatch.setattr("agents.model.game.gumbel_noise", lambda s, on: torch.zeros(s, device=on))
    graphed = Game(Params(arch, dropout=0), splits.relations).to(device)
    eager = copy.deepcopy(graphed)
    step, optimiser = make_step(graphed, make_optimiser(graphed)), make_optimiser(eager)
    for batch in shuffled_batches(splits.validation.to(device), 128):
        expected = eager(batch).objective.mean()
        optimiser.descend(expected)
        torch.testing.assert_close(step(batch), expected, rtol=1e-3, atol=0)


def test_a_trial_records_each_path_that_its_epochs_took(tmp_path, monkeypatch):
    make = mock.Mock(return_value=lambda batch: torch.tensor(1.0))
    monkeypatch.setattr("agents.training.make_step", make)
    monkeypatch.setattr("agents.training._validate", lambda *_: {"validation_objective": 1.0})
    study.prepare([params := Params(corpus="synthetic")], tmp_path)
    trial = LocalTrial(tmp_path, tmp_path)

    def path(epochs, device, passes):
        trial.device = device
        monkeypatch.setattr("agents.training.triton_passes", lambda *_: passes)
        return study.train(dataclasses.replace(params, max_epochs=epochs), trial).get("kernels")

    assert path(1, "cpu", passes=False) is None
    assert path(2, "cpu:0", passes=True) == "cpu+triton"  # which stands in for a GPU
    assert path(2, "cpu:0", passes=False) == "cpu+triton"  # No epoch was left.
    assert path(3, "cpu:0", passes=False) == "cpu+torch+triton"
    assert [call.args[2] for call in make.call_args_list] == [False, True, False, False]


@needs_gpu
@pytest.mark.filterwarnings("error:The training step could not be captured")
def test_a_trial_begun_on_a_cpu_goes_on_learning_on_a_gpu(tmp_path):
    params = Params(corpus="synthetic", max_epochs=1, validate_every=1, lr=3e-3)
    study.prepare([params], tmp_path)
    trial = LocalTrial(tmp_path, tmp_path)
    study.train(params, trial)
    before = study.measure(params, trial)["loss_iid"]
    trial.device, params = "cuda", dataclasses.replace(params, max_epochs=4)
    assert study.train(params, trial)["kernels"] == "cpu+triton"
    assert study.measure(params, trial)["loss_iid"] < 0.9 * before
