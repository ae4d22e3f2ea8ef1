"""LayerNorm and its backward pass: on a block, and as kernels of their own."""

from agents.kernels.cpu.blocks import empty, new_blocks, read_block, write_block, zeros
from agents.kernels.cpu.jit import kernel, part
from agents.kernels.cpu.lanes import LANES, Array, as_lanes, repeat, sqrt, sum_lanes
from agents.kernels.plain import EPSILON


@part
def normalise(block: Array, gain: Array, shift: Array, saved: Array) -> None:
    """In place. `saved` receives the standardised block and, in one more row, 1 / its deviation."""
    x, z, width = as_lanes(block), as_lanes(saved), len(block)
    mean = variance = repeat(0)
    for f in range(width):
        mean += x[f, 0] * (1 / width)
    for f in range(width):
        z[f, 0] = deviation = x[f, 0] - mean
        variance += deviation * deviation * (1 / width)
    z[width, 0] = scale = 1 / sqrt(variance + EPSILON)
    for f in range(width):
        z[f, 0] *= scale
        x[f, 0] = gain[f] * z[f, 0] + shift[f]


@part
def normalise_backward(
    d_block: Array, gain: Array, saved: Array, d_gain: Array, d_shift: Array
) -> None:
    """Turn `d_block` from the output's gradient into the input's, and add to the weights'."""
    d, z, width = as_lanes(d_block), as_lanes(saved), len(d_block)
    mean_d = mean_dz = repeat(0)
    for f in range(width):
        d_gain[f] += sum_lanes(d[f, 0] * z[f, 0])
        d_shift[f] += sum_lanes(d[f, 0])
        d[f, 0] *= gain[f]
        mean_d += d[f, 0] * (1 / width)
        mean_dz += d[f, 0] * z[f, 0] * (1 / width)
    for f in range(width):
        d[f, 0] = z[width, 0] * (d[f, 0] - mean_d - z[f, 0] * mean_dz)


@kernel
def forward(x: Array, gain: Array, shift: Array) -> tuple[Array, ...]:
    """The output, then what `backward` needs."""
    output, block = empty(*x.shape), empty(len(x), LANES)
    z = new_blocks(x.shape[1] // LANES, len(x) + 1)
    for n in range(len(z)):
        read_block(x, n, block)
        normalise(block, gain, shift, z[n])
        write_block(block, output, n)
    return output, z


@kernel
def backward(d_output: Array, x: Array, gain: Array, shift: Array, z: Array) -> tuple[Array, ...]:
    d_x, d_block, d_weights = empty(*x.shape), empty(len(x), LANES), zeros(2, len(x))
    for n in range(len(z)):
        read_block(d_output, n, d_block)
        normalise_backward(d_block, gain, z[n], d_weights[0], d_weights[1])
        write_block(d_block, d_x, n)
    return d_x, d_weights[0], d_weights[1]
