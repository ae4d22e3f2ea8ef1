"""One head of scaled dot-product attention for 16 datapoints, with dropout on its weights.

Queries, keys, values, outputs and their gradients are arrays of `Lanes`, [tokens, 4].
"""

import math

from agents.kernels.cpu.elementwise import dropout_factor, exp
from agents.kernels.cpu.jit import inline, part
from agents.kernels.cpu.lanes import Array, Lanes, if_less, repeat

HEAD_SIZE = 4
_SCALE = 1 / math.sqrt(HEAD_SIZE)

Vector = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def _row(vectors: Array, i: int) -> Vector:
    return vectors[i, 0], vectors[i, 1], vectors[i, 2], vectors[i, 3]


@inline
def _dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inline
def _gather(weights: Array, vectors: Array, out: Array, i: int) -> None:
    """out[i] = Σ_j weights[j] · vectors[j]."""
    s0 = s1 = s2 = s3 = repeat(0)
    for j in range(len(vectors)):
        s0 += weights[j] * vectors[j, 0]
        s1 += weights[j] * vectors[j, 1]
        s2 += weights[j] * vectors[j, 2]
        s3 += weights[j] * vectors[j, 3]
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = s0, s1, s2, s3


@inline
def _scatter(weights: Array, vector: Vector, out: Array) -> None:
    """out[j] += weights[j] · vector."""
    for j in range(len(out)):
        weight = weights[j]
        out[j, 0] += weight * vector[0]
        out[j, 1] += weight * vector[1]
        out[j, 2] += weight * vector[2]
        out[j, 3] += weight * vector[3]


@inline
def _softmax(query: Vector, k: Array, mask: Array, out: Array) -> Lanes:
    """Fill `out` with the softmax's numerators, and return 1 / their sum."""
    top, total = repeat(-math.inf), repeat(0)
    for j in range(len(k)):
        out[j] = score = _dot(query, _row(k, j)) * _SCALE + mask[j]
        top = if_less(top, score, score, top)
    for j in range(len(k)):
        out[j] = numerator = exp(out[j] - top)
        total += numerator
    return 1 / total


@part
def attend(
    q: Array, k: Array, v: Array, mask: Array, rate: float, counter: int, out: Array, rows: Array
) -> None:
    """`mask` [keys] is added to the scores, and `rows` [2, keys] is room to work in."""
    weights = rows[0]
    for i in range(len(q)):
        share = _softmax(_row(q, i), k, mask, weights)
        for j in range(len(k)):
            weights[j] *= share * dropout_factor(counter + i * len(k) + j, rate)
        _gather(weights, v, out, i)


@part
def attend_backward(
    q: Array,
    k: Array,
    v: Array,
    mask: Array,
    rate: float,
    counter: int,
    out: Array,
    rows: Array,
    d_out: Array,
    d_q: Array,
    d_k: Array,
    d_v: Array,
) -> None:
    """Fill `d_q`, and add to `d_k` and `d_v`. The weights are computed again, not stored."""
    weights, d_scores = rows[0], rows[1]
    for i in range(len(q)):
        share = _softmax(_row(q, i), k, mask, weights)
        gradient = _row(d_out, i)
        expected = _dot(gradient, _row(out, i))
        for j in range(len(k)):
            p = weights[j] * share
            weights[j] = kept = p * dropout_factor(counter + i * len(k) + j, rate)
            d_scores[j] = _SCALE * (kept * _dot(gradient, _row(v, j)) - p * expected)
        _gather(d_scores, k, d_q, i)
        _scatter(d_scores, _row(q, i), d_k)
        _scatter(weights, gradient, d_v)
