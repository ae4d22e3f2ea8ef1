import math

import pytest
import torch

from agents import kernels
from agents.kernels import plain
from agents.kernels.cpu import functions as compiled

WIDTH, HEADS, BATCH = 32, 8, 32
RATE = 0.3


def random_weights(inner):
    return 0.3 * torch.randn(kernels.packed_size(inner, WIDTH))


def attention_case(queries=3, keys=5):
    visible = torch.rand(keys, BATCH) < 0.7
    visible[0] = True
    x, key_value = torch.randn(WIDTH, queries * BATCH), torch.randn(2 * WIDTH, keys, BATCH)

    def run(backend, dropout, x, key_value, packed):
        return backend.attention(x, key_value, visible, HEADS, packed, dropout)

    return run, [x, key_value, random_weights(WIDTH)]


def feed_forward_case():
    def run(backend, dropout, x, packed):
        return backend.feed_forward(x, packed, dropout)

    return run, [2 * torch.randn(WIDTH, 3 * BATCH), random_weights(40)]


def layer_norm_case():
    def run(backend, dropout, *tensors):
        return backend.layer_norm(*tensors)

    return run, [3 + torch.randn(WIDTH, 3 * BATCH), torch.randn(WIDTH), torch.randn(WIDTH)]


def sampling_case():
    def run(backend, dropout, noisy):
        return backend.straight_through(noisy, 1.5)

    return run, [(3 * torch.randn(10, BATCH)).round()]  # Rounding makes ties.


def output_and_gradients(function, inputs, d_output):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    output = function(*inputs)
    return [output, *torch.autograd.grad(output, inputs, d_output)]


@pytest.mark.parametrize(
    "case", [attention_case, feed_forward_case, layer_norm_case, sampling_case]
)
def test_kernel_matches_torch_in_double_precision(case, monkeypatch):
    run, inputs = case()
    d_output = torch.randn_like(run(plain, 0.0, *inputs))
    doubles = [tensor.double() for tensor in inputs]
    expected = output_and_gradients(lambda *t: run(plain, 0.0, *t), doubles, d_output.double())
    monkeypatch.delattr(compiled, "plain")
    found = output_and_gradients(lambda *t: run(compiled, 0.0, *t), inputs, d_output)
    torch.testing.assert_close(found, expected, rtol=2e-5, atol=2e-5, check_dtype=False)
    assert all(tensor.data_ptr() % 64 == 0 for tensor in found)


@pytest.mark.usefixtures("no_plain_fallback")
@pytest.mark.parametrize("case", [attention_case, feed_forward_case])
def test_gradients_with_dropout_match_finite_differences(case):
    run, inputs = case()
    d_output = torch.randn_like(inputs[0])

    def with_fixed_masks(*tensors):
        with torch.random.fork_rng():
            torch.manual_seed(1)
            return run(compiled, RATE, *tensors)

    _, *gradients = output_and_gradients(with_fixed_masks, inputs, d_output)
    for n, gradient in enumerate(gradients):
        # Mostly along the gradient, so that the change stands well clear of rounding errors.
        nudge = 1e-3 * (gradient.sign() + torch.randn_like(gradient))
        up, down = ([*inputs[:n], inputs[n] + sign * nudge, *inputs[n + 1 :]] for sign in (1, -1))
        change = ((with_fixed_masks(*up) - with_fixed_masks(*down)) * d_output).sum() / 2
        assert (gradient * nudge).sum().item() == pytest.approx(change.item(), rel=1e-3)


def test_attention_survives_scores_far_beyond_the_range_of_exp():
    run, (x, key_value, packed) = attention_case()
    key_value[:WIDTH] *= 200
    expected = run(plain, 0.0, x, key_value, packed)
    torch.testing.assert_close(
        run(compiled, 0.0, x, key_value, packed), expected, rtol=0, atol=1e-3
    )


@pytest.mark.parametrize("case", [attention_case, feed_forward_case])
def test_a_nan_spreads_to_its_own_token_only(case):
    run, (x, *others) = case()
    x[0, 5] = math.nan
    assert run(compiled, 0.0, x, *others).isnan().any(0).nonzero().tolist() == [[5]]


def undo_norm(output):
    """The sum before LayerNorm, given that its last two features were 1 and 0."""
    return ((output - output[-1]) / (output[-2] - output[-1]))[:-2]


def dropout_factors(backend, site):
    """What dropout multiplied a 1 by, at one site, read through the output."""
    x, packed = torch.zeros(WIDTH, 4096), torch.zeros(kernels.packed_size(WIDTH, WIDTH))
    x[-2] = 1
    w = kernels.unpack(packed, WIDTH)
    w.gain.fill_(1)
    if site == "update":
        w.output_bias[:-2] = 1
        return undo_norm(backend.feed_forward(x, packed, RATE))
    w.output[:-2, :-2] = torch.eye(WIDTH - 2)
    if site == "hidden":
        w.input_bias.fill_(10)  # GELU(10) is 10.
        return undo_norm(backend.feed_forward(x, packed, RATE)) / 10
    one_key = torch.ones(2 * WIDTH, 1, 64)
    return undo_norm(backend.attention(x, one_key, None, HEADS, packed, RATE))[::4]  # One per head.


def correlation(a, b):
    return torch.corrcoef(torch.stack([a.flatten(), b.flatten()]))[0, 1].abs()


@pytest.mark.parametrize("backend", [compiled, plain])
@pytest.mark.parametrize(("site", "masks"), [("update", 1), ("hidden", 2), ("attention", 2)])
def test_dropout_has_its_rate_and_scale_and_independent_masks(backend, site, masks):
    # A value from the core also passes the update's mask, so it must survive two draws.
    survival = (1 - RATE) ** masks
    factors = dropout_factors(backend, site)
    kept = factors > 0.5
    torch.testing.assert_close(factors, kept / survival, rtol=0, atol=1e-4)
    assert kept.float().mean().item() == pytest.approx(survival, abs=0.01)
    assert correlation(factors, dropout_factors(backend, site)) < 0.025
    assert correlation(factors[1:], factors[:-1]) < 0.025
    for columns in (1, 2, 8, 16, 32, 64, 128):
        assert correlation(factors[:, columns:], factors[:, :-columns]) < 0.025


def test_each_key_is_dropped_by_itself():
    x, packed = torch.zeros(WIDTH, 4096), torch.zeros(kernels.packed_size(WIDTH, WIDTH))
    x[-2] = 1
    w = kernels.unpack(packed, WIDTH)
    w.gain.fill_(1)
    w.output[0, 0] = 1
    output = compiled.attention(x, torch.ones(2 * WIDTH, 3, 64), None, HEADS, packed, RATE)
    keys_kept = (undo_norm(output)[0] * 3 * (1 - RATE) ** 2).round().long()
    binomial = [math.comb(3, k) * (1 - RATE) ** k * RATE ** (3 - k) for k in (1, 2, 3)]
    shares = keys_kept.bincount()[1:] / len(keys_kept)
    assert shares.tolist() == pytest.approx([(1 - RATE) * p for p in binomial], abs=0.025)
