"""What the attention and feed-forward sublayers share: all but their core, on one tile.

`packed` points to a sublayer's weights, and `d_packed` to this program's sums of their gradients.
`unit` is up to WIDTH of the core's `inner` units. `seeds` holds two: the core's and the update's.
"""

import triton.language as tl

from agents.kernels.gpu.jit import part
from agents.kernels.gpu.norm import normalise, normalise_backward
from agents.kernels.gpu.tiles import WIDTH, dot, dropout_factor, own_tile, tile


@part
def to_core(x: tl.tensor, packed: tl.tensor, unit: tl.tensor, inner: int) -> tl.tensor:
    """The first linear layer, [units, BLOCK]."""
    at, inside = tile(unit, inner, tl.arange(0, WIDTH), WIDTH)
    bias = tl.load(packed + 2 * inner * WIDTH + unit, unit < inner, 0.0)
    return dot(tl.load(packed + at, inside, 0.0), x) + bias[:, None]


@part
def to_core_backward(
    d: tl.tensor, x: tl.tensor, packed: tl.tensor, d_packed: tl.tensor, unit: tl.tensor, inner: int
) -> tl.tensor:
    at, inside = tile(unit, inner, tl.arange(0, WIDTH), WIDTH)
    tl.store(d_packed + at, dot(d, tl.trans(x)), inside)
    tl.store(d_packed + 2 * inner * WIDTH + unit, tl.sum(d, 1), unit < inner)
    return dot(tl.trans(tl.load(packed + at, inside, 0.0)), d)


@part
def from_core(core: tl.tensor, packed: tl.tensor, unit: tl.tensor, inner: int) -> tl.tensor:
    """These units' share of the second linear layer, without its bias, [WIDTH, BLOCK]."""
    at, inside = tile(unit, inner, tl.arange(0, WIDTH), WIDTH)
    return dot(tl.trans(tl.load(packed + inner * WIDTH + at, inside, 0.0)), core)


@part
def from_core_backward(
    d: tl.tensor,
    core: tl.tensor,
    packed: tl.tensor,
    d_packed: tl.tensor,
    unit: tl.tensor,
    inner: int,
) -> tl.tensor:
    at, inside = tile(unit, inner, tl.arange(0, WIDTH), WIDTH)
    tl.store(d_packed + inner * WIDTH + at, dot(core, tl.trans(d)), inside)
    return dot(tl.load(packed + inner * WIDTH + at, inside, 0.0), d)


@part
def finish(
    x: tl.tensor,
    update: tl.tensor,
    packed: tl.tensor,
    seeds: tl.tensor,
    output: tl.tensor,
    summed: tl.tensor,
    rate: float,
    inner: int,
    batch: int,
) -> None:
    """Store the sublayer's `output`, and for the backward pass what was `summed` for its norm."""
    at, inside = own_tile(batch)
    bias, gain, shift = _last_vectors(packed, inner)
    update += tl.load(bias + tl.arange(0, WIDTH))[:, None]
    x += update * dropout_factor(seeds + 1, at, rate)
    tl.store(summed + at, x, inside)
    tl.store(output + at, normalise(x, gain, shift), inside)


@part
def finish_backward(
    d_output: tl.tensor,
    summed: tl.tensor,
    packed: tl.tensor,
    d_packed: tl.tensor,
    seeds: tl.tensor,
    rate: float,
    inner: int,
    batch: int,
) -> tuple[tl.tensor, tl.tensor]:
    """The gradients of the residual and of the update. Both are 0 past the end of the batch."""
    at, inside = own_tile(batch)
    _, gain, _ = _last_vectors(packed, inner)
    d_bias, d_gain, d_shift = _last_vectors(d_packed, inner)
    d = tl.load(d_output + at, inside, 0.0)
    d_x = normalise_backward(d, tl.load(summed + at, inside, 0.0), gain, d_gain, d_shift)
    d_update = d_x * dropout_factor(seeds + 1, at, rate)
    tl.store(d_bias + tl.arange(0, WIDTH), tl.sum(d_update, 1))
    return d_x, d_update


@part
def _last_vectors(packed: tl.tensor, inner: int) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Where the output's bias, the gain and the shift start."""
    bias = packed + inner * (2 * WIDTH + 1)
    return bias, bias + WIDTH, bias + 2 * WIDTH
