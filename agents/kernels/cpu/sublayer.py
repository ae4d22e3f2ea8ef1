"""What the attention and feed-forward sublayers share: all but their core, on one block."""

from typing import NamedTuple

from agents.kernels.cpu.blocks import clear, empty, transposed
from agents.kernels.cpu.elementwise import dropout_factor
from agents.kernels.cpu.jit import part
from agents.kernels.cpu.lanes import LANES, Array, as_lanes
from agents.kernels.cpu.linear import add_product, add_row_sums, linear
from agents.kernels.cpu.norm import normalise, normalise_backward
from agents.kernels.weights import Weights, inner_size

_inner_size = part(inner_size)


class Dropout(NamedTuple):
    """The rate, and the counters at which a sublayer's two masks start."""

    rate: float
    core: int
    update: int


@part
def unpack(packed: Array, width: int) -> Weights[Array]:
    """`weights.unpack`, for an array."""
    inner = _inner_size(len(packed), width)
    matrices = packed[: 2 * inner * width].reshape(2, inner, width)
    input_bias = packed[2 * inner * width : -3 * width]
    vectors = packed[-3 * width :].reshape(3, width)
    return Weights(matrices[0], matrices[1], input_bias, vectors[0], vectors[1], vectors[2])


@part
def finish(x: Array, core: Array, w: Weights[Array], dropout: Dropout, n: int, z: Array) -> None:
    """Replace `x`, block `n`, with the sublayer's output. `z` is kept for the backward pass."""
    width = len(x)
    update = empty(width, LANES)
    linear(w.output.T, w.output_bias, core, update)
    xs, updates = as_lanes(x), as_lanes(update)
    for f in range(width):
        xs[f, 0] += updates[f, 0] * dropout_factor(dropout.update + n * width + f, dropout.rate)
    normalise(x, w.gain, w.shift, z)


@part
def finish_backward(
    d_x: Array,
    core: Array,
    w: Weights[Array],
    dropout: Dropout,
    n: int,
    z: Array,
    d_core: Array,
    d_w: Weights[Array],
) -> None:
    """Turn `d_x` from the output's gradient into the residual's, and fill `d_core`."""
    width = len(d_x)
    normalise_backward(d_x, w.gain, z, d_w.gain, d_w.shift)
    d_update = empty(width, LANES)
    ds, updates = as_lanes(d_x), as_lanes(d_update)
    for f in range(width):
        updates[f, 0] = ds[f, 0] * dropout_factor(dropout.update + n * width + f, dropout.rate)
    add_row_sums(d_update, d_w.output_bias)
    add_product(core, transposed(d_update), d_w.output)
    clear(d_core)
    add_product(w.output, d_update, d_core)
