"""Inputs and checks that the Numba and the Triton kernels share."""

import math

import pytest
import torch

from agents import kernels
from agents.kernels import plain

WIDTH, HEADS, BATCH = 32, 8, 32
RATE = 0.3


def random_weights(inner):
    return 0.3 * torch.randn(kernels.packed_size(inner, WIDTH))


def attention_case(queries=3, keys=5, batch=BATCH):
    visible = torch.rand(keys, batch) < 0.7
    visible[0] = True
    x, key_value = torch.randn(WIDTH, queries * batch), torch.randn(2 * WIDTH, keys, batch)

    def run(backend, dropout, x, key_value, packed):
        return backend.attention(x, key_value, visible, HEADS, packed, dropout)

    return run, [x, key_value, random_weights(WIDTH)]


def feed_forward_case(batch=BATCH, inner=40):
    def run(backend, dropout, x, packed):
        return backend.feed_forward(x, packed, dropout)

    return run, [2 * torch.randn(WIDTH, 3 * batch), random_weights(inner)]


def layer_norm_case(batch=BATCH):
    def run(backend, dropout, *tensors):
        return backend.layer_norm(*tensors)

    return run, [3 + torch.randn(WIDTH, 3 * batch), torch.randn(WIDTH), torch.randn(WIDTH)]


def sampling_case(batch=BATCH):
    def run(backend, dropout, noisy):
        return backend.straight_through(noisy, 1.5)

    return run, [(3 * torch.randn(10, batch)).round()]  # Rounding makes ties.


def output_and_gradients(function, inputs, d_output):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    output = function(*inputs)
    return [output, *torch.autograd.grad(output, inputs, d_output)]


def assert_matches_plain(backend, run, inputs):
    """The output and the gradients, against torch in double precision."""
    d_output = torch.randn_like(run(plain, 0.0, *inputs))
    doubles = [tensor.double() for tensor in inputs]
    expected = output_and_gradients(lambda *t: run(plain, 0.0, *t), doubles, d_output.double())
    found = output_and_gradients(lambda *t: run(backend, 0.0, *t), inputs, d_output)
    torch.testing.assert_close(found, expected, rtol=2e-5, atol=2e-5, check_dtype=False)
    return found


def assert_gradients_with_dropout(backend, run, inputs):
    """Against finite differences."""
    d_output = torch.randn_like(inputs[0])

    def with_fixed_masks(*tensors):
        with torch.random.fork_rng():
            torch.manual_seed(1)
            return run(backend, RATE, *tensors)

    _, *gradients = output_and_gradients(with_fixed_masks, inputs, d_output)
    for n, gradient in enumerate(gradients):
        # Mostly along the gradient, so that the change stands well clear of rounding errors.
        nudge = 1e-3 * (gradient.sign() + torch.randn_like(gradient))
        up, down = ([*inputs[:n], inputs[n] + sign * nudge, *inputs[n + 1 :]] for sign in (1, -1))
        change = ((with_fixed_masks(*up) - with_fixed_masks(*down)) * d_output).sum() / 2
        assert (gradient * nudge).sum().item() == pytest.approx(change.item(), rel=1e-3)


def undo_norm(output):
    """The sum before LayerNorm, given that its last two features were 1 and 0."""
    return ((output - output[-1]) / (output[-2] - output[-1]))[:-2]


def dropout_factors(backend, site, columns=4096):
    """What dropout multiplied a 1 by, at one site, read through the output."""
    x, packed = torch.zeros(WIDTH, columns), torch.zeros(kernels.packed_size(WIDTH, WIDTH))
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


def assert_each_key_is_dropped_by_itself(backend, columns, tolerance):
    x, packed = torch.zeros(WIDTH, columns), torch.zeros(kernels.packed_size(WIDTH, WIDTH))
    x[-2] = 1
    w = kernels.unpack(packed, WIDTH)
    w.gain.fill_(1)
    w.output[0, 0] = 1
    output = backend.attention(x, torch.ones(2 * WIDTH, 3, 64), None, HEADS, packed, RATE)
    keys_kept = (undo_norm(output)[0] * 3 * (1 - RATE) ** 2).round().long()
    binomial = [math.comb(3, k) * (1 - RATE) ** k * RATE ** (3 - k) for k in (1, 2, 3)]
    shares = keys_kept.bincount()[1:] / len(keys_kept)
    assert shares.tolist() == pytest.approx([(1 - RATE) * p for p in binomial], abs=tolerance)
