"""The feed-forward sublayer and its backward pass. A block stays in cache from end to end."""

from agents.kernels.cpu.blocks import empty, new_blocks, read_block, write_block, zeros
from agents.kernels.cpu.elementwise import dropout_factor, normal_cdf_and_density
from agents.kernels.cpu.jit import kernel, part
from agents.kernels.cpu.lanes import LANES, Array, as_lanes
from agents.kernels.cpu.linear import linear, linear_backward
from agents.kernels.cpu.sublayer import Dropout, finish, finish_backward, unpack


@part
def _gelu_dropout(hidden: Array, slope: Array, dropout: Dropout, n: int) -> None:
    """Replace `hidden` with dropout(GELU(hidden)), and put the derivative in `slope`."""
    values, slopes = as_lanes(hidden), as_lanes(slope)
    for f in range(len(values)):
        x = values[f, 0]
        cdf, density = normal_cdf_and_density(x)
        kept = dropout_factor(dropout.core + n * len(values) + f, dropout.rate)
        values[f, 0] = kept * x * cdf
        slopes[f, 0] = kept * (cdf + x * density)


@kernel
def forward(x: Array, packed: Array, drop: tuple[float, int, int]) -> tuple[Array, ...]:
    """The output, then what `backward` needs."""
    w, dropout = unpack(packed, len(x)), Dropout(*drop)
    (inner, width), count = w.input.shape, x.shape[1] // LANES
    output, block, z = empty(*x.shape), empty(width, LANES), new_blocks(count, width + 1)
    hidden, slope = new_blocks(count, inner), new_blocks(count, inner)
    for n in range(count):
        read_block(x, n, block)
        linear(w.input, w.input_bias, block, hidden[n])
        _gelu_dropout(hidden[n], slope[n], dropout, n)
        finish(block, hidden[n], w, dropout, n, z[n])
        write_block(block, output, n)
    return output, hidden, slope, z


@kernel
def backward(
    d_output: Array,
    x: Array,
    packed: Array,
    drop: tuple[float, int, int],
    hidden: Array,
    slope: Array,
    z: Array,
) -> tuple[Array, ...]:
    d_x, d_packed = empty(*x.shape), zeros(1, len(packed))[0]
    w, d_w, dropout = unpack(packed, len(x)), unpack(d_packed, len(x)), Dropout(*drop)
    inner, width = w.input.shape
    block, d_block, d_hidden = empty(width, LANES), empty(width, LANES), empty(inner, LANES)
    d_values, slopes = as_lanes(d_hidden), as_lanes(slope)
    for n in range(len(z)):
        read_block(d_output, n, d_block)
        finish_backward(d_block, hidden[n], w, dropout, n, z[n], d_hidden, d_w)
        for f in range(inner):
            d_values[f, 0] *= slopes[n, f, 0]
        read_block(x, n, block)
        linear_backward(d_hidden, w.input, block, d_w.input, d_w.input_bias, d_block)
        write_block(d_block, d_x, n)
    return d_x, d_packed
