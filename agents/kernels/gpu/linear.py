"""A linear layer of any size, in one launch each way. torch takes two, and then three."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from agents.kernels.gpu.jit import BLOCK, blocks, kernel, launch
from agents.kernels.gpu.tiles import datapoints, dot, tile

_ROWS = tl.constexpr(32)
"""A program makes this many rows of the result, from as many at a time."""


def forward(x: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    output, parts = x.new_empty(len(weight), x.shape[1]), triton.cdiv(len(weight), _ROWS.value)
    launch(_forward, x.shape[1], parts, x, weight, bias, output, *weight.shape)
    return (output,)


def backward(d_output: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    d_x, partials = torch.empty_like(x), x.new_empty(blocks(x.shape[1]), weight.numel() + len(bias))
    # The key-value cache hands back a slice of its gradient, which strides save copying.
    arguments = d_output, *d_output.stride(), x, weight, d_x, partials, *weight.shape
    launch(_backward, x.shape[1], triton.cdiv(len(x), _ROWS.value), *arguments)
    return d_x, partials


@kernel
def _forward(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    output: tl.tensor,
    outputs: int,
    inputs: int,
    batch: int,
) -> None:
    unit = tl.program_id(1) * _ROWS + tl.arange(0, _ROWS)
    total = tl.zeros((_ROWS, BLOCK), tl.float32) + tl.load(bias + unit, unit < outputs)[:, None]
    for first in range(0, inputs, _ROWS):
        feature = first + tl.arange(0, _ROWS)
        at, inside = tile(feature, inputs, datapoints(), batch)
        in_weight, is_weight = tile(unit, outputs, feature, inputs)
        total += dot(tl.load(weight + in_weight, is_weight, 0.0), tl.load(x + at, inside, 0.0))
    at, inside = tile(unit, outputs, datapoints(), batch)
    tl.store(output + at, total, inside)


@kernel
def _backward(
    d_output: tl.tensor,
    row_stride: int,
    column_stride: int,
    x: tl.tensor,
    weight: tl.tensor,
    d_x: tl.tensor,
    partials: tl.tensor,
    outputs: int,
    inputs: int,
    batch: int,
) -> None:
    feature, datapoint = tl.program_id(1) * _ROWS + tl.arange(0, _ROWS), datapoints()
    at, inside = tile(feature, inputs, datapoint, batch)
    tokens, total = tl.load(x + at, inside, 0.0), tl.zeros((_ROWS, BLOCK), tl.float32)
    d_weight = partials + tl.program_id(0).to(tl.int64) * outputs * (inputs + 1)
    for first in range(0, outputs, _ROWS):
        unit = first + tl.arange(0, _ROWS)
        _, is_output = tile(unit, outputs, datapoint, batch)
        in_output = unit[:, None] * row_stride + datapoint[None, :] * column_stride
        d = tl.load(d_output + in_output, is_output, 0.0)
        in_weight, is_weight = tile(unit, outputs, feature, inputs)
        total += dot(tl.trans(tl.load(weight + in_weight, is_weight, 0.0)), d)
        tl.store(d_weight + in_weight, dot(d, tl.trans(tokens)), is_weight)
        if tl.program_id(1) == 0:
            tl.store(d_weight + outputs * inputs + unit, tl.sum(d, 1), unit < outputs)
    tl.store(d_x + at, total, inside)
