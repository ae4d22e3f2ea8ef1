"""The Triton kernels: on a GPU if there is one, and otherwise in Triton's interpreter."""

import copy
import json
import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch

if sys.platform != "linux":
    pytest.skip("Triton is for Linux", allow_module_level=True)

from agents import kernel_check, kernels
from agents.kernels import plain
from agents.kernels.gpu import feed_forward, functions
from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step
from benchmarks.launches import count
from tests.agents.kernel_cases import (
    RATE,
    WIDTH,
    assert_each_key_is_dropped_by_itself,
    assert_gradients_with_dropout,
    assert_matches_plain,
    attention_case,
    correlation,
    dropout_factors,
    feed_forward_case,
    layer_norm_case,
    output_and_gradients,
    random_weights,
    sampling_case,
)
from tests.agents.test_against_stock import assert_same_round_and_gradients, twins
from tests.gpu import needs_gpu

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
RAGGED = 19  # a block and a bit
TINY = Params(feedforward=8, max_length=1, vocab_size=8, batch_size=5)
slow = pytest.mark.slow


class OnDevice:
    """Takes and returns CPU tensors. Each call is a forward pass of its own."""

    def __getattr__(self, name):
        def call(*arguments):
            moved = [a.to(DEVICE) if isinstance(a, torch.Tensor) else a for a in arguments]
            return getattr(functions.Kernels(DEVICE), name)(*moved).cpu()

        return call


triton = OnDevice()


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.delattr(functions, "plain")


def linear_case(inputs, outputs):
    def run(backend, dropout, *tensors):
        return backend.linear(*tensors)[:, ::2]

    x = torch.randn(RAGGED, inputs).T  # as the relations' embeddings are
    return run, [x, torch.randn(outputs, inputs), torch.randn(outputs, 1)]


def masked_case(visible):
    def run(backend, dropout, x, key_value, packed):
        return backend.attention(x, key_value, visible, 8, packed, dropout)

    return run, attention_case(queries=2, keys=6, batch=3)[1]


CASES = {
    "one query": lambda: attention_case(queries=1, keys=5, batch=RAGGED),
    "five queries": lambda: attention_case(queries=5, keys=2, batch=3),
    "no mask": lambda: masked_case(None),
    "only the last key": lambda: masked_case((torch.arange(6) == 5)[:, None].expand(6, 3)),
    "feed-forward": lambda: feed_forward_case(batch=7, inner=50),
    "norm": lambda: layer_norm_case(batch=7),
    "sampling": lambda: sampling_case(RAGGED),
    "linear": lambda: linear_case(40, 70),
    "linear to one": lambda: linear_case(10, 1),
}
LARGE_CASES = {
    "55 keys": lambda: attention_case(queries=2, keys=55, batch=3),
    "55 queries": lambda: attention_case(queries=55, keys=2, batch=1),
    "several blocks": lambda: attention_case(queries=3, keys=9, batch=33),
    "400 units": lambda: feed_forward_case(batch=11, inner=400),
}


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("case", [*CASES, *(pytest.param(c, marks=slow) for c in LARGE_CASES)])
def test_kernel_matches_torch_in_double_precision(case):
    assert_matches_plain(triton, *(CASES | LARGE_CASES)[case]())


def test_a_weight_that_is_used_twice_gets_both_gradients():
    def twice(backend):
        def run(x, packed):
            x, packed = x.to(DEVICE), packed.to(DEVICE)
            return backend.feed_forward(backend.feed_forward(x, packed, 0), packed, 0).cpu()

        return run

    inputs, d_output = [torch.randn(WIDTH, 3), random_weights(8)], torch.randn(WIDTH, 3)
    found = output_and_gradients(twice(functions.Kernels(DEVICE)), inputs, d_output)
    torch.testing.assert_close(found, output_and_gradients(twice(plain), inputs, d_output))


def test_attention_survives_scores_far_beyond_the_range_of_exp():
    run, (x, key_value, packed) = attention_case(queries=1, batch=16)
    key_value[:WIDTH] *= 200
    expected = run(plain, 0.0, x, key_value, packed)
    torch.testing.assert_close(run(triton, 0.0, x, key_value, packed), expected, rtol=0, atol=1e-3)


@slow
@pytest.mark.parametrize("case", ["one query", "five queries", "no mask", "feed-forward"])
def test_gradients_with_dropout_match_finite_differences(case):
    assert_gradients_with_dropout(triton, *CASES[case]())


@slow
@pytest.mark.parametrize(("site", "masks"), [("update", 1), ("hidden", 2), ("attention", 2)])
def test_dropout_has_its_rate_and_scale_and_independent_masks(site, masks):
    survival = (1 - RATE) ** masks
    factors = dropout_factors(triton, site, columns=512)
    kept, four_errors = factors > 0.5, 4 / math.sqrt(0.75 * factors.numel())
    torch.testing.assert_close(factors, kept / survival, rtol=0, atol=1e-4)
    assert kept.float().mean().item() == pytest.approx(survival, abs=four_errors / 2)
    assert correlation(factors[1:], factors[:-1]) < four_errors
    for columns in (1, 16, 64, 128):  # the next datapoint, block and token
        assert correlation(factors[:, columns:], factors[:, :-columns]) < four_errors


@slow
def test_each_key_is_dropped_by_itself():
    assert_each_key_is_dropped_by_itself(triton, columns=1024, tolerance=0.05)


def test_each_call_and_each_step_has_new_masks_which_the_seed_repeats():
    x, packed = torch.randn(WIDTH, 2).to(DEVICE), random_weights(8).to(DEVICE)

    def outputs(seed):
        torch.manual_seed(seed)
        first, second = functions.Kernels(DEVICE), functions.Kernels(DEVICE)
        return torch.stack([step.feed_forward(x, packed, RATE) for step in (first, first, second)])

    assert len(outputs(1).unique(dim=0)) == 3
    assert torch.equal(outputs(1), outputs(1))


@slow
@pytest.mark.parametrize(
    ("arch", "settings"),
    [
        ("OC", {}),
        ("OC", {"heads": 2}),
        ("OC", {"width": 20, "heads": 5}),
        pytest.param("FA", {}, marks=needs_gpu),  # It would take minutes to interpret.
    ],
)
def test_a_round_gives_the_stock_outputs_and_gradients(arch, settings, batch):
    game, stock = (model.to(DEVICE) for model in twins(arch, feedforward=8, **settings))
    with kernels.using(functions.Kernels(DEVICE)):
        assert_same_round_and_gradients(game, stock, batch.select(torch.arange(15)).to(DEVICE))


@slow
@pytest.mark.usefixtures("no_fallback")
def test_training_steps_are_those_of_plain_torch(batch, splits, monkeypatch):
    monkeypatch.setattr("agents.model.game.gumbel_noise", lambda s, on: torch.zeros(s, device=on))
    game = Game(replace(TINY, dropout=0, lr=0.01, max_length=2), splits.relations).to(DEVICE)
    twin, batch = copy.deepcopy(game), batch.select(torch.arange(5)).to(DEVICE)
    ours, theirs = make_step(game, make_optimiser(game), True), make_optimiser(twin)
    objectives = []
    for _ in range(2 if DEVICE.type == "cpu" else 6):  # A GPU gets as far as replaying its graph.
        with kernels.using(plain):
            theirs.descend(expected := twin(batch).objective.mean())
        objectives.append(ours(batch))
        torch.testing.assert_close(objectives[-1], expected, rtol=1e-3, atol=0)
    assert objectives[-1] < 0.95 * objectives[0]


@slow
@pytest.mark.parametrize("capability", [80, 86, 90])
def test_every_kernel_compiles_without_spills_atomics_or_tensor_cores(capability, tmp_path):
    variables = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    line = [sys.executable, "-m", "tests.agents.compile_kernels", str(capability)]
    root = Path(__file__).parents[2]
    done = subprocess.run(line, capture_output=True, text=True, env=variables, cwd=root)
    assert done.returncode == 0, done.stderr
    compiled = [json.loads(line) for line in done.stdout.splitlines()]
    written = sum(
        file.read_text().count("@kernel") for file in root.glob("agents/kernels/gpu/*.py")
    )
    assert len({kernel["name"] for kernel in compiled}) == written
    for kernel in compiled:  # Atomics would not repeat, and tensor cores round to TF32.
        assert (kernel["spilled"], kernel["instructions"]) == (0, []), kernel
        assert kernel["shared"] <= 48 * 1024


@pytest.mark.parametrize(
    ("arch", "layers", "before"), [("OC", 1, 1500), ("OC", 2, 2700), ("FA", 3, 3800)]
)
def test_a_step_has_a_third_of_the_launches_of_plain_torch(arch, layers, before, batch, splits):
    counts = count(Params(arch, layers, layers), batch, splits.relations, triton=True)
    # A layer has 30 sublayers, for 8 symbols, and each is started forward and backward.
    assert 60 * layers < counts["triton"] < counts.total() <= before / 3


@slow
@pytest.mark.skipif(DEVICE.type == "cuda", reason="a GPU does not interpret")
def test_the_check_finds_right_kernels_right_and_the_interpreter_slow(monkeypatch):
    monkeypatch.setattr(kernel_check, "WARM_UP_STEPS", 0)
    monkeypatch.setattr(kernel_check, "_TURNS", 1)
    assert kernel_check.find_flaw(TINY, "cpu").startswith("are slower")


@slow
@pytest.mark.parametrize(
    ("function", "factor", "where"),
    [("forward", -1, "objective"), ("backward", 1.1, "gradient"), ("backward", math.nan, "nan")],
)
def test_the_check_finds_a_wrong_kernel(function, factor, where, monkeypatch):
    right = getattr(feed_forward, function)
    monkeypatch.setattr(feed_forward, function, lambda *a: [factor * t for t in right(*a)])
    flaw = kernel_check.find_flaw(TINY, DEVICE.type)
    assert flaw.startswith("differ from torch")
    assert where in flaw


@pytest.fixture
def first_use(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


def test_another_width_is_not_tried(first_use):
    with pytest.warns(RuntimeWarning, match="need a width of 32.*so the game trains in plain"):
        assert not kernel_check.triton_passes(Params(width=64), "cuda")


@pytest.mark.filterwarnings("ignore:The Triton kernels")
@pytest.mark.parametrize(
    ("first", "later"),
    [
        (None, True),
        ("are slower", False),
        (torch.AcceleratorError("an illegal memory access"), False),
        (torch.AcceleratorError("CUDA error: out of memory"), True),
        (RuntimeError("Failed to find C compiler"), True),
    ],
)
def test_a_verdict_stands_unless_its_cause_may_pass(first, later, first_use, monkeypatch):
    opposite = None if first else "are slower"
    monkeypatch.setattr(kernel_check, "find_flaw", mock.Mock(side_effect=[first, opposite]))
    assert kernel_check.triton_passes(TINY, "cuda") == (not first)
    assert kernel_check.triton_passes(replace(TINY, lr=1), "cuda") == later


def test_kernels_that_fail_give_way_to_plain_torch(first_use, monkeypatch):
    failure = mock.Mock(side_effect=RuntimeError("Failed to find C compiler"))
    monkeypatch.setattr("triton.runtime.KernelInterface.__getitem__", failure)
    with pytest.warns(RuntimeWarning, match=r"fail \(RuntimeError: Failed to find C compiler"):
        assert not kernel_check.triton_passes(TINY, "cpu:0")


@needs_gpu
@pytest.mark.filterwarnings("error:The training step could not be captured")
@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_on_a_gpu_the_kernels_pass_the_check(arch):
    assert kernel_check.find_flaw(Params(arch, 2, 2), "cuda") is None


@needs_gpu
@pytest.mark.filterwarnings("error:The training step could not be captured")
def test_on_a_gpu_each_replay_has_new_masks_and_a_seed_repeats(batch, splits, monkeypatch):
    monkeypatch.setattr("agents.model.game.gumbel_noise", lambda s, on: torch.zeros(s, device=on))

    def objectives(lr):
        torch.manual_seed(1)
        game = Game(Params("FA", lr=lr), splits.relations).cuda()
        step = make_step(game, make_optimiser(game), triton=True)
        return [step(batch.to("cuda")).item() for _ in range(8)]

    assert len(set(objectives(lr=1e-30))) == 8  # Only the masks change.
    assert objectives(lr=0.01) == objectives(lr=0.01)
