"""The straight-through Gumbel-softmax sample and its backward pass."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from agents.kernels.gpu.jit import kernel, launch
from agents.kernels.gpu.tiles import datapoints, tile

MOST_SYMBOLS = 256
"""A program holds the whole vocabulary in its registers."""


def forward(noisy: Tensor, temperature: float) -> tuple[Tensor, ...]:
    one_hot, (symbols, batch) = torch.empty_like(noisy), noisy.shape
    launch(_forward, batch, 1, noisy, one_hot, triton.next_power_of_2(symbols), symbols)
    return (one_hot,)


def backward(d_output: Tensor, noisy: Tensor, temperature: float) -> tuple[Tensor, ...]:
    d_noisy, (symbols, batch) = torch.empty_like(noisy), noisy.shape
    tensors = d_output.contiguous(), noisy, d_noisy
    launch(_backward, batch, 1, *tensors, temperature, triton.next_power_of_2(symbols), symbols)
    return (d_noisy,)


@kernel
def _forward(
    noisy: tl.tensor, one_hot: tl.tensor, rows: tl.constexpr, symbols: int, batch: int
) -> None:
    symbol = tl.arange(0, rows)
    at, inside = tile(symbol, symbols, datapoints(), batch)
    best = tl.argmax(tl.load(noisy + at, inside, float("-inf")), 0)  # The first of equals.
    tl.store(one_hot + at, tl.where(symbol[:, None] == best[None, :], 1.0, 0.0), inside)


@kernel
def _backward(
    d_output: tl.tensor,
    noisy: tl.tensor,
    d_noisy: tl.tensor,
    temperature: float,
    rows: tl.constexpr,
    symbols: int,
    batch: int,
) -> None:
    at, inside = tile(tl.arange(0, rows), symbols, datapoints(), batch)
    x, d = tl.load(noisy + at, inside, -1e30), tl.load(d_output + at, inside, 0.0)
    numerator = tl.exp((x - tl.max(x, 0, keep_dims=True)) / temperature)
    soft = numerator / tl.sum(numerator, 0, keep_dims=True)
    tl.store(d_noisy + at, soft * (d - tl.sum(soft * d, 0, keep_dims=True)) / temperature, inside)
