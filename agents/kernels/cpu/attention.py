"""The attention sublayer and its backward pass, for one group of 16 datapoints at a time."""

from agents.kernels.cpu.blocks import empty, new_blocks, read_block, write_block, zeros
from agents.kernels.cpu.head import HEAD_SIZE, attend, attend_backward
from agents.kernels.cpu.jit import kernel, part
from agents.kernels.cpu.lanes import LANES, Array, as_lanes, repeat
from agents.kernels.cpu.linear import linear, linear_backward
from agents.kernels.cpu.sublayer import Dropout, finish, finish_backward, unpack


@part
def _lanes(rows: int, columns: int) -> Array:
    return as_lanes(zeros(rows, columns * LANES))


@part
def _head(blocks: Array, first: int) -> Array:
    """A view of one head in blocks [tokens, width, 16], as lanes [tokens, 4]."""
    return as_lanes(blocks)[:, first : first + HEAD_SIZE, 0]


@part
def _read_head(key_value: Array, first: int, group: int, head: Array) -> None:
    source = as_lanes(key_value)
    for d in range(HEAD_SIZE):
        for j in range(len(head)):
            head[j, d] = source[first + d, j, group]


@part
def _move_head(head: Array, key_value: Array, first: int, group: int) -> None:
    """The reverse of `_read_head`, which leaves `head` zero."""
    target = as_lanes(key_value)
    for d in range(HEAD_SIZE):
        for j in range(len(head)):
            target[first + d, j, group] = head[j, d]
            head[j, d] = repeat(0)


@kernel
def forward(
    x: Array,
    key_value: Array,
    packed: Array,
    mask: Array,
    drop: tuple[float, int, int],
) -> tuple[Array, ...]:
    """The output, then what `backward` needs."""
    w, dropout = unpack(packed, len(x)), Dropout(*drop)
    (width, columns), (keys, batch) = x.shape, mask.shape
    groups, queries = batch // LANES, columns // batch
    output, inputs = empty(width, columns), new_blocks(queries, width)
    q, mixed = new_blocks(groups * queries, width), new_blocks(groups * queries, width)
    z = new_blocks(groups * queries, width + 1)
    k, v, rows = _lanes(keys, HEAD_SIZE), _lanes(keys, HEAD_SIZE), _lanes(2, keys)
    for g in range(groups):
        start, stop = g * queries, (g + 1) * queries
        for i in range(queries):
            read_block(x, i * groups + g, inputs[i])
            linear(w.input, w.input_bias, inputs[i], q[start + i])
        for h in range(0, width, HEAD_SIZE):
            _read_head(key_value, h, g, k)
            _read_head(key_value, width + h, g, v)
            counter = dropout.core + (g * width + h) * queries * keys
            q_h, mixed_h = _head(q[start:stop], h), _head(mixed[start:stop], h)
            attend(q_h, k, v, as_lanes(mask)[:, g], dropout.rate, counter, mixed_h, rows)
        for i in range(queries):
            finish(inputs[i], mixed[start + i], w, dropout, start + i, z[start + i])
            write_block(inputs[i], output, i * groups + g)
    return output, q, mixed, z


@kernel
def backward(
    d_output: Array,
    x: Array,
    key_value: Array,
    packed: Array,
    mask: Array,
    drop: tuple[float, int, int],
    q: Array,
    mixed: Array,
    z: Array,
) -> tuple[Array, ...]:
    """The gradients of the inputs and of the weights."""
    w, dropout = unpack(packed, len(x)), Dropout(*drop)
    (width, columns), (keys, batch) = x.shape, mask.shape
    groups, queries = batch // LANES, columns // batch
    d_x, d_packed = empty(width, columns), zeros(1, len(packed))[0]
    d_key_value = empty(2 * width * keys, batch).reshape(key_value.shape)
    d_w = unpack(d_packed, width)
    block, d_inputs = empty(width, LANES), new_blocks(queries, width)
    d_q, d_mixed = new_blocks(queries, width), new_blocks(queries, width)
    k, v, rows = _lanes(keys, HEAD_SIZE), _lanes(keys, HEAD_SIZE), _lanes(2, keys)
    d_k, d_v = _lanes(keys, HEAD_SIZE), _lanes(keys, HEAD_SIZE)
    for g in range(groups):
        start, stop = g * queries, (g + 1) * queries
        for i in range(queries):
            n = start + i
            read_block(d_output, i * groups + g, d_inputs[i])
            finish_backward(d_inputs[i], mixed[n], w, dropout, n, z[n], d_mixed[i], d_w)
        for h in range(0, width, HEAD_SIZE):
            _read_head(key_value, h, g, k)
            _read_head(key_value, width + h, g, v)
            counter = dropout.core + (g * width + h) * queries * keys
            q_h, mixed_h = _head(q[start:stop], h), _head(mixed[start:stop], h)
            inputs = q_h, k, v, as_lanes(mask)[:, g], dropout.rate, counter, mixed_h, rows
            attend_backward(*inputs, _head(d_mixed, h), _head(d_q, h), d_k, d_v)
            _move_head(d_k, d_key_value, h, g)
            _move_head(d_v, d_key_value, width + h, g)
        for i in range(queries):
            read_block(x, i * groups + g, block)
            linear_backward(d_q[i], w.input, block, d_w.input, d_w.input_bias, d_inputs[i])
            write_block(d_inputs[i], d_x, i * groups + g)
    return d_x, d_key_value, d_packed
