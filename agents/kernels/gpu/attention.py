"""The attention sublayer. A program meets the other tokens four at a time.

Inside the core a tile is [tokens, HEAD_SIZE, HEADS × BLOCK], with 1 for an axis that it lacks. Each
of the 128 threads then has one head of one datapoint, and no sum crosses threads.
"""

import torch
import triton.language as tl
from torch import Tensor

from agents.kernels.gpu.jit import BLOCK, blocks, kernel, launch, part
from agents.kernels.gpu.sublayer import (
    finish,
    finish_backward,
    from_core,
    from_core_backward,
    to_core,
    to_core_backward,
)
from agents.kernels.gpu.tiles import WIDTH, dropout_factor, own_row, own_tile

HEADS = tl.constexpr(8)
_HEAD_SIZE = tl.constexpr(WIDTH.value // HEADS.value)
_SCALE = tl.constexpr(_HEAD_SIZE.value**-0.5)
_TOKENS = tl.constexpr(4)


def forward(
    x: Tensor, key_value: Tensor, packed: Tensor, visible: Tensor | None, seeds: Tensor, rate: float
) -> tuple[Tensor, ...]:
    """It keeps the heads' `mixed` values, and the log of each softmax's denominator."""
    _, keys, batch = key_value.shape
    output, summed, mixed = (torch.empty_like(x) for _ in range(3))
    log_totals = x.new_empty(HEADS.value, x.shape[1])
    tensors = x, key_value, packed, visible, seeds, output, summed, mixed, log_totals
    launch(_forward, batch, x.shape[1] // batch, *tensors, rate, keys)
    return output, summed, mixed, log_totals


def backward(
    d_output: Tensor,
    x: Tensor,
    key_value: Tensor,
    packed: Tensor,
    visible: Tensor | None,
    seeds: Tensor,
    rate: float,
    summed: Tensor,
    mixed: Tensor,
    log_totals: Tensor,
) -> tuple[Tensor, ...]:
    _, keys, batch = key_value.shape
    queries = x.shape[1] // batch
    d_x, query, d_mixed, d_key_value = (torch.empty_like(t) for t in (x, x, x, key_value))
    partials = x.new_empty(queries * blocks(batch), len(packed))
    core = key_value, visible, seeds, mixed, log_totals, query, d_mixed, d_key_value, rate
    around = d_output.contiguous(), x, packed, summed, d_x, partials, len(packed)
    launch(_backward_by_query, batch, queries, *around, *core, keys)
    if queries > 1:
        launch(_backward_by_key, batch, keys, *core, queries)
    return d_x, d_key_value, partials


@kernel
def _forward(
    x: tl.tensor,
    key_value: tl.tensor,
    packed: tl.tensor,
    visible: tl.tensor,
    seeds: tl.tensor,
    output: tl.tensor,
    summed: tl.tensor,
    mixed: tl.tensor,
    log_totals: tl.tensor,
    rate: float,
    keys: int,
    batch: int,
) -> None:
    at, inside = own_tile(batch)
    tokens, unit = tl.load(x + at, inside, 0.0), tl.arange(0, WIDTH)
    q = _split_heads(to_core(tokens, packed, unit, WIDTH))
    _, head, in_batch = _places(_tokens(tl.program_id(1), 1), tl.num_programs(1), batch)
    # A running softmax. `top` starts finite, since the first four keys may all be hidden.
    top = tl.full(head.shape, -3e38, tl.float32)
    total, weighted = tl.zeros_like(top), tl.zeros_like(q)
    for first in range(0, keys, _TOKENS):
        key = _tokens(first, _TOKENS)
        k, v, seen = _load_keys(key_value, visible, key, keys, batch)
        score = _score(q, k, seen)
        new_top = tl.maximum(top, tl.max(score, 0, keep_dims=True))
        numerator, fade = tl.exp(score - new_top), tl.exp(top - new_top)
        kept = numerator * dropout_factor(seeds, head * keys + key, rate)
        total = total * fade + tl.sum(numerator, 0, keep_dims=True)
        weighted = weighted * fade + tl.sum(kept * v, 0, keep_dims=True)
        top = new_top
    core = _join_heads(weighted / total)
    tl.store(mixed + at, core, inside)
    tl.store(log_totals + head, top + tl.log(total), in_batch)
    update = from_core(core, packed, unit, WIDTH)
    finish(tokens, update, packed, seeds, output, summed, rate, WIDTH, batch)


@kernel
def _backward_by_query(
    d_output: tl.tensor,
    x: tl.tensor,
    packed: tl.tensor,
    summed: tl.tensor,
    d_x: tl.tensor,
    partials: tl.tensor,
    size: int,
    key_value: tl.tensor,
    visible: tl.tensor,
    seeds: tl.tensor,
    mixed: tl.tensor,
    log_totals: tl.tensor,
    query: tl.tensor,
    d_mixed: tl.tensor,
    d_key_value: tl.tensor,
    rate: float,
    keys: int,
    batch: int,
) -> None:
    """Fill `d_x` and `partials`, and leave `query` and `d_mixed` for the pass by key."""
    at, inside = own_tile(batch)
    tokens, core = tl.load(x + at, inside, 0.0), tl.load(mixed + at, inside, 0.0)
    d_packed, unit = own_row(partials, size), tl.arange(0, WIDTH)
    d, d_update = finish_backward(d_output, summed, packed, d_packed, seeds, rate, WIDTH, batch)
    d_m = _split_heads(from_core_backward(d_update, core, packed, d_packed, unit, WIDTH))
    q, m = _split_heads(to_core(tokens, packed, unit, WIDTH)), _split_heads(core)
    own, head, in_batch = _places(_tokens(tl.program_id(1), 1), tl.num_programs(1), batch)
    tl.store(query + own, q, in_batch)
    tl.store(d_mixed + own, d_m, in_batch)
    log_total, d_q = tl.load(log_totals + head, in_batch, 0.0), tl.zeros_like(q)
    for first in range(0, keys, _TOKENS):
        key = _tokens(first, _TOKENS)
        k, v, seen = _load_keys(key_value, visible, key, keys, batch)
        factor = dropout_factor(seeds, head * keys + key, rate)
        kept, d_score = _softmax_backward(_score(q, k, seen) - log_total, factor, v, m, d_m)
        d_q += tl.sum(d_score * k, 0, keep_dims=True)
        if tl.num_programs(1) == 1:  # No other query adds to these, which saves the pass by key.
            _store_keys(d_key_value, d_score * q, kept * d_m, key, keys, batch)
    d += to_core_backward(_join_heads(d_q), tokens, packed, d_packed, unit, WIDTH)
    tl.store(d_x + at, d, inside)


@kernel
def _backward_by_key(
    key_value: tl.tensor,
    visible: tl.tensor,
    seeds: tl.tensor,
    mixed: tl.tensor,
    log_totals: tl.tensor,
    query: tl.tensor,
    d_mixed: tl.tensor,
    d_key_value: tl.tensor,
    rate: float,
    queries: int,
    batch: int,
) -> None:
    key, keys = _tokens(tl.program_id(1), 1), tl.num_programs(1)
    k, v, seen = _load_keys(key_value, visible, key, keys, batch)
    d_k, d_v = tl.zeros_like(k), tl.zeros_like(v)
    for first in range(0, queries, _TOKENS):
        at, head, inside = _places(_tokens(first, _TOKENS), queries, batch)
        q, log_total = tl.load(query + at, inside, 0.0), tl.load(log_totals + head, inside, 0.0)
        m, d_m = tl.load(mixed + at, inside, 0.0), tl.load(d_mixed + at, inside, 0.0)
        factor = dropout_factor(seeds, head * keys + key, rate)
        kept, d_score = _softmax_backward(_score(q, k, seen) - log_total, factor, v, m, d_m)
        d_k += tl.sum(d_score * q, 0, keep_dims=True)
        d_v += tl.sum(kept * d_m, 0, keep_dims=True)
    _store_keys(d_key_value, d_k, d_v, key, keys, batch)


@part
def _score(q: tl.tensor, k: tl.tensor, seen: tl.tensor) -> tl.tensor:
    return tl.where(seen, tl.sum(q * k, 1, keep_dims=True) * _SCALE, float("-inf"))


@part
def _softmax_backward(
    log_weight: tl.tensor, factor: tl.tensor, v: tl.tensor, mixed: tl.tensor, d_mixed: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The attention weights after dropout, and the gradient of q · k."""
    weight = tl.exp(log_weight)
    d_score = weight * tl.sum(d_mixed * (factor * v - mixed), 1, keep_dims=True)
    return weight * factor, d_score * _SCALE


@part
def _load_keys(
    key_value: tl.tensor, visible: tl.tensor, key: tl.tensor, keys: int, batch: int
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Their keys and values, and which are seen. Past the batch all are, so no softmax is empty."""
    at, _, inside = _places(key, keys, batch)
    seen = key < keys
    if visible is not None:
        seen &= tl.load(visible + key * batch + _threads()[1], inside, 1) != 0
    values = key_value + keys * batch * WIDTH
    return tl.load(key_value + at, inside, 0.0), tl.load(values + at, inside, 0.0), seen


@part
def _store_keys(
    key_value: tl.tensor, k: tl.tensor, v: tl.tensor, key: tl.tensor, keys: int, batch: int
) -> None:
    at, _, inside = _places(key, keys, batch)
    tl.store(key_value + at, k, inside)
    tl.store(key_value + keys * batch * WIDTH + at, v, inside)


@part
def _places(token: tl.tensor, tokens: int, batch: int) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Offsets in [WIDTH, tokens, batch] and in [HEADS, tokens, batch], and which are inside."""
    head, datapoint = _threads()
    feature = head * _HEAD_SIZE + tl.arange(0, _HEAD_SIZE)[None, :, None]
    column, columns = token * batch + datapoint, tokens * batch
    inside = (token < tokens) & (datapoint < batch)
    return feature * columns + column, head * columns + column, inside


@part
def _threads() -> tuple[tl.tensor, tl.tensor]:
    """The head and the datapoint of each."""
    thread = tl.arange(0, HEADS * BLOCK)[None, None, :]
    return thread // BLOCK, tl.program_id(0) * BLOCK + thread % BLOCK


@part
def _tokens(first: int, count: tl.constexpr) -> tl.tensor:
    return first + tl.arange(0, count)[:, None, None]


@part
def _split_heads(x: tl.tensor) -> tl.tensor:
    x = tl.permute(tl.reshape(x, (HEADS, _HEAD_SIZE, BLOCK)), (1, 0, 2))
    return tl.reshape(x, (1, _HEAD_SIZE, HEADS * BLOCK))


@part
def _join_heads(x: tl.tensor) -> tl.tensor:
    x = tl.permute(tl.reshape(x, (_HEAD_SIZE, HEADS, BLOCK)), (1, 0, 2))
    return tl.reshape(x, (WIDTH, BLOCK))
