"""The straight-through Gumbel-softmax sample and its backward pass."""

import math

from agents.kernels.cpu.blocks import empty
from agents.kernels.cpu.elementwise import exp
from agents.kernels.cpu.jit import kernel
from agents.kernels.cpu.lanes import Array, as_lanes, if_less, repeat


@kernel
def forward(noisy: Array, temperature: float) -> tuple[Array, ...]:
    """The one-hot sample, and the softmax that `backward` needs."""
    one_hot, softmax = empty(*noisy.shape), empty(*noisy.shape)
    x, hard, soft = as_lanes(noisy), as_lanes(one_hot), as_lanes(softmax)
    for n in range(x.shape[1]):
        top, total, unplaced = repeat(-math.inf), repeat(0), repeat(1)
        for s in range(len(x)):
            top = if_less(top, x[s, n], x[s, n], top)
        for s in range(len(x)):
            hard[s, n] = if_less(x[s, n], top, 0, unplaced)  # The first of equals takes the 1.
            unplaced -= hard[s, n]
            soft[s, n] = exp((x[s, n] - top) * (1 / temperature))
            total += soft[s, n]
        for s in range(len(x)):
            soft[s, n] *= 1 / total
    return one_hot, softmax


@kernel
def backward(
    d_output: Array, noisy: Array, temperature: float, softmax: Array
) -> tuple[Array, ...]:
    d_noisy = empty(*noisy.shape)
    d, soft, d_x = as_lanes(d_output), as_lanes(softmax), as_lanes(d_noisy)
    for n in range(d.shape[1]):
        expected = repeat(0)
        for s in range(len(d)):
            expected += soft[s, n] * d[s, n]
        for s in range(len(d)):
            d_x[s, n] = soft[s, n] * (d[s, n] - expected) * (1 / temperature)
    return (d_noisy,)
