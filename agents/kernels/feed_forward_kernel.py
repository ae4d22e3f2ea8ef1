"""The feed-forward sublayer and its backward pass.

A block's hidden layer never leaves the cache. Backward computes it again, which is faster than
fetching it from memory.
"""

from agents.kernels.blocks import empty, new_blocks, read_block, write_block, zeros
from agents.kernels.elementwise import dropout_factor, normal_cdf_and_density
from agents.kernels.jit import kernel, part
from agents.kernels.lanes import LANES, Array, as_lanes
from agents.kernels.linear import linear
from agents.kernels.sublayer import Dropout, finish, finish_backward, input_backward, unpack


@part
def _gelu_dropout(hidden: Array, slope: Array | None, dropout: Dropout, n: int) -> None:
    """Replace `hidden` with dropout(GELU(hidden)), and put the derivative in `slope`."""
    values = as_lanes(hidden)
    for f in range(len(values)):
        x = values[f, 0]
        cdf, density = normal_cdf_and_density(x)
        kept = dropout_factor(dropout.core + n * len(values) + f, dropout.rate)
        values[f, 0] = kept * x * cdf
        if slope is not None:
            slope[f, 0] = kept * (cdf + x * density)


@kernel
def forward(x: Array, packed: Array, drop: tuple[float, int, int]) -> tuple[Array, ...]:
    """The output, then what `backward` needs."""
    w, dropout = unpack(packed, len(x)), Dropout(*drop)
    inner, width = w.input.shape
    output, z = empty(*x.shape), new_blocks(x.shape[1] // LANES, width + 1)
    block, hidden = empty(width, LANES), empty(inner, LANES)
    for n in range(len(z)):
        read_block(x, n, block)
        linear(w.input, w.input_bias, block, hidden)
        _gelu_dropout(hidden, None, dropout, n)
        finish(block, hidden, w, dropout, n, z[n])
        write_block(block, output, n)
    return output, z


@kernel
def backward(
    d_output: Array, x: Array, packed: Array, drop: tuple[float, int, int], z: Array
) -> tuple[Array, ...]:
    d_x, d_packed = empty(*x.shape), zeros(1, len(packed))[0]
    w, d_w, dropout = unpack(packed, len(x)), unpack(d_packed, len(x)), Dropout(*drop)
    inner, width = w.input.shape
    block, hidden = empty(width, LANES), empty(inner, LANES)
    d_block, d_hidden = empty(width, LANES), empty(inner, LANES)
    d_values, slope = as_lanes(d_hidden), as_lanes(empty(inner, LANES))
    for n in range(len(z)):
        read_block(x, n, block)
        linear(w.input, w.input_bias, block, hidden)
        _gelu_dropout(hidden, slope, dropout, n)
        read_block(d_output, n, d_block)
        finish_backward(d_block, hidden, w, dropout, n, z[n], d_hidden, d_w)
        for f in range(inner):
            d_values[f, 0] *= slope[f, 0]
        input_backward(d_hidden, block, w, d_block, d_w)
        write_block(d_block, d_x, n)
    return d_x, d_packed
