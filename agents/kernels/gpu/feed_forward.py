"""The feed-forward sublayer. Its hidden layer is made WIDTH units at a time, and never stored."""

import math

import torch
import triton.language as tl
from torch import Tensor

from agents.kernels.gpu.jit import blocks, kernel, launch, part
from agents.kernels.gpu.sublayer import (
    finish,
    finish_backward,
    from_core,
    from_core_backward,
    to_core,
    to_core_backward,
)
from agents.kernels.gpu.tiles import WIDTH, datapoints, dropout_factor, own_row, own_tile
from agents.kernels.weights import inner_size

_ROOT_HALF = tl.constexpr(math.sqrt(0.5))
_NORMAL_PEAK = tl.constexpr(1 / math.sqrt(2 * math.pi))


def forward(x: Tensor, packed: Tensor, seeds: Tensor, rate: float) -> tuple[Tensor, ...]:
    output, summed = torch.empty_like(x), torch.empty_like(x)
    inner = inner_size(len(packed), len(x))
    launch(_forward, x.shape[1], 1, x, packed, seeds, output, summed, rate, inner)
    return output, summed


def backward(
    d_output: Tensor, x: Tensor, packed: Tensor, seeds: Tensor, rate: float, summed: Tensor
) -> tuple[Tensor, ...]:
    d_x, partials = torch.empty_like(x), x.new_empty(blocks(x.shape[1]), len(packed))
    tensors = d_output.contiguous(), x, packed, seeds, summed, d_x, partials
    launch(_backward, x.shape[1], 1, *tensors, rate, inner_size(len(packed), len(x)), len(packed))
    return d_x, partials


@kernel
def _forward(
    x: tl.tensor,
    packed: tl.tensor,
    seeds: tl.tensor,
    output: tl.tensor,
    summed: tl.tensor,
    rate: float,
    inner: int,
    batch: int,
) -> None:
    at, inside = own_tile(batch)
    tokens = tl.load(x + at, inside, 0.0)
    update = tl.zeros_like(tokens)
    for first in range(0, inner, WIDTH):
        unit = first + tl.arange(0, WIDTH)
        hidden, _ = _gelu(to_core(tokens, packed, unit, inner), unit, seeds, rate, batch)
        update += from_core(hidden, packed, unit, inner)
    finish(tokens, update, packed, seeds, output, summed, rate, inner, batch)


@kernel
def _backward(
    d_output: tl.tensor,
    x: tl.tensor,
    packed: tl.tensor,
    seeds: tl.tensor,
    summed: tl.tensor,
    d_x: tl.tensor,
    partials: tl.tensor,
    rate: float,
    inner: int,
    size: int,
    batch: int,
) -> None:
    at, inside = own_tile(batch)
    tokens, d_packed = tl.load(x + at, inside, 0.0), own_row(partials, size)
    d, d_update = finish_backward(d_output, summed, packed, d_packed, seeds, rate, inner, batch)
    for first in range(0, inner, WIDTH):
        unit = first + tl.arange(0, WIDTH)
        hidden, slope = _gelu(to_core(tokens, packed, unit, inner), unit, seeds, rate, batch)
        d_hidden = from_core_backward(d_update, hidden, packed, d_packed, unit, inner)
        d += to_core_backward(d_hidden * slope, tokens, packed, d_packed, unit, inner)
    tl.store(d_x + at, d, inside)


@part
def _gelu(
    x: tl.tensor, unit: tl.tensor, seeds: tl.tensor, rate: float, batch: int
) -> tuple[tl.tensor, tl.tensor]:
    """GELU with dropout, and its derivative."""
    factor = dropout_factor(seeds, unit[:, None] * batch + datapoints()[None, :], rate)
    cdf, density = 0.5 + 0.5 * tl.erf(x * _ROOT_HALF), tl.exp(-0.5 * x * x) * _NORMAL_PEAK
    return factor * x * cdf, factor * (cdf + x * density)
