"""The operations in plain torch: the definition that the compiled kernels must match."""

from torch import Tensor
from torch.nn import functional as F

EPSILON = 1e-5


def attend(
    query: Tensor, key_value: Tensor, visible: Tensor | None, heads: int, dropout: float
) -> Tensor:
    _, keys, batch = key_value.shape
    size = len(query) // heads
    q = query.view(heads, size, -1, batch).permute(3, 0, 2, 1).contiguous()
    k, v = key_value.view(2, heads, size, keys, batch).permute(0, 4, 1, 3, 2).contiguous()
    mask = None if visible is None else visible.T.contiguous()[:, None, None]
    mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)  # [batch, heads, queries, size]
    return mixed.permute(1, 3, 2, 0).reshape(query.shape)


def gelu_dropout(x: Tensor, bias: Tensor, dropout: float) -> Tensor:
    return F.dropout(F.gelu(x + bias), dropout)


def add_norm(
    x: Tensor, update: Tensor, bias: Tensor, gain: Tensor, shift: Tensor, dropout: float
) -> Tensor:
    return layer_norm(x + F.dropout(update + bias, dropout), gain, shift)


def layer_norm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    return F.layer_norm(x.T, (len(x),), gain.view(-1), shift.view(-1), EPSILON).T.contiguous()
