"""The operations in plain torch: the definition that the compiled kernels must match."""

import torch
from torch import Tensor
from torch.nn import functional as F

from agents.kernels.weights import Weights, unpack

EPSILON = 1e-5


def attention(
    x: Tensor, key_value: Tensor, visible: Tensor | None, heads: int, packed: Tensor, dropout: float
) -> Tensor:
    w, (_, keys, batch), size = unpack(packed, len(x)), key_value.shape, len(x) // heads
    query = linear(x, w.input, w.input_bias[:, None])
    q = query.view(heads, size, -1, batch).permute(3, 0, 2, 1).contiguous()
    k, v = key_value.view(2, heads, size, keys, batch).permute(0, 4, 1, 3, 2).contiguous()
    mask = None if visible is None else visible.T.contiguous()[:, None, None]
    mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)  # [batch, heads, queries, size]
    return _finish(x, mixed.permute(1, 3, 2, 0).reshape(x.shape), w, dropout)


def feed_forward(x: Tensor, packed: Tensor, dropout: float) -> Tensor:
    w = unpack(packed, len(x))
    hidden = F.gelu(linear(x, w.input, w.input_bias[:, None]))
    return _finish(x, F.dropout(hidden, dropout), w, dropout)


def straight_through(noisy: Tensor, temperature: float) -> Tensor:
    hard = torch.zeros_like(noisy).scatter_(0, noisy.argmax(0, keepdim=True), 1.0)
    soft = (noisy / temperature).softmax(0)
    return hard + (soft - soft.detach())


def layer_norm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    return F.layer_norm(x.T, (len(x),), gain, shift, EPSILON).T.contiguous()


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.addmm(bias, weight, x)


def _finish(x: Tensor, core: Tensor, w: Weights[Tensor], dropout: float) -> Tensor:
    update = linear(core, w.output.T, w.output_bias[:, None])
    return layer_norm(x + F.dropout(update, dropout), w.gain, w.shift)
