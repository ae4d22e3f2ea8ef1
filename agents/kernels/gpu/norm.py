"""LayerNorm and its backward pass: on a tile, and as kernels of their own."""

import torch
import triton.language as tl
from torch import Tensor

from agents.kernels import plain
from agents.kernels.gpu.jit import blocks, kernel, launch, part
from agents.kernels.gpu.tiles import WIDTH, own_row, own_tile

_EPSILON = tl.constexpr(plain.EPSILON)


def forward(x: Tensor, gain: Tensor, shift: Tensor) -> tuple[Tensor, ...]:
    output = torch.empty_like(x)
    launch(_forward, x.shape[1], 1, x, gain, shift, output)
    return (output,)


def backward(d_output: Tensor, x: Tensor, gain: Tensor, shift: Tensor) -> tuple[Tensor, ...]:
    d_x, partials = torch.empty_like(x), x.new_empty(blocks(x.shape[1]), 2 * len(x))
    launch(_backward, x.shape[1], 1, d_output.contiguous(), x, gain, d_x, partials)
    return d_x, partials


@kernel
def _forward(
    x: tl.tensor, gain: tl.tensor, shift: tl.tensor, output: tl.tensor, batch: int
) -> None:
    at, inside = own_tile(batch)
    tl.store(output + at, normalise(tl.load(x + at, inside, 0.0), gain, shift), inside)


@kernel
def _backward(
    d_output: tl.tensor,
    x: tl.tensor,
    gain: tl.tensor,
    d_x: tl.tensor,
    partials: tl.tensor,
    batch: int,
) -> None:
    at, inside = own_tile(batch)
    d_gain = own_row(partials, 2 * WIDTH)
    d, before = tl.load(d_output + at, inside, 0.0), tl.load(x + at, inside, 0.0)
    tl.store(d_x + at, normalise_backward(d, before, gain, d_gain, d_gain + WIDTH), inside)


@part
def normalise(x: tl.tensor, gain: tl.tensor, shift: tl.tensor) -> tl.tensor:
    feature = tl.arange(0, WIDTH)[:, None]
    z, _ = _standardise(x)
    return z * tl.load(gain + feature) + tl.load(shift + feature)


@part
def normalise_backward(
    d: tl.tensor, x: tl.tensor, gain: tl.tensor, d_gain: tl.tensor, d_shift: tl.tensor
) -> tl.tensor:
    """From the output's gradient to that of `x`. It stores the weights'."""
    feature = tl.arange(0, WIDTH)
    z, scale = _standardise(x)
    tl.store(d_gain + feature, tl.sum(d * z, 1))
    tl.store(d_shift + feature, tl.sum(d, 1))
    d_z = d * tl.load(gain + feature)[:, None]
    return scale * (d_z - _mean(d_z) - z * _mean(d_z * z))


@part
def _standardise(x: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    deviation = x - _mean(x)
    scale = tl.rsqrt(_mean(deviation * deviation) + _EPSILON)
    return deviation * scale, scale


@part
def _mean(x: tl.tensor) -> tl.tensor:
    return tl.sum(x, 0, keep_dims=True) / WIDTH
