"""A linear layer and its backward pass, on a block."""

from agents.kernels.cpu.blocks import transposed
from agents.kernels.cpu.jit import part
from agents.kernels.cpu.lanes import Array, as_lanes, repeat, sum_lanes

ROWS = 4
"""Rows of a product that are summed together, so that their sums stay in registers."""


@part
def add_product(a: Array, b: Array, out: Array) -> None:
    """out += a @ b."""
    right, total = as_lanes(b), as_lanes(out)
    for r in range(0, len(a), ROWS):
        for c in range(right.shape[1]):
            t0, t1, t2, t3 = total[r, c], total[r + 1, c], total[r + 2, c], total[r + 3, c]
            for k in range(len(b)):
                t0 += a[r, k] * right[k, c]
                t1 += a[r + 1, k] * right[k, c]
                t2 += a[r + 2, k] * right[k, c]
                t3 += a[r + 3, k] * right[k, c]
            total[r, c], total[r + 1, c], total[r + 2, c], total[r + 3, c] = t0, t1, t2, t3


@part
def linear(weight: Array, bias: Array, x: Array, out: Array) -> None:
    """out = weight @ x + bias."""
    rows = as_lanes(out)
    for f in range(len(rows)):
        rows[f, 0] = repeat(bias[f])
    add_product(weight, x, out)


@part
def add_row_sums(block: Array, out: Array) -> None:
    """out += the sum over a block's datapoints: a bias's gradient."""
    rows = as_lanes(block)
    for f in range(len(rows)):
        out[f] += sum_lanes(rows[f, 0])


@part
def linear_backward(
    d_out: Array, weight: Array, x: Array, d_weight: Array, d_bias: Array, d_x: Array
) -> None:
    """Add to the gradients of `linear`'s three inputs."""
    add_row_sums(d_out, d_bias)
    add_product(d_out, transposed(x), d_weight)
    add_product(weight.T, d_out, d_x)
