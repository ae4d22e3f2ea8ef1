"""The parts of a post-norm Transformer layer. `x` is always [features, tokens × batch]."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents import kernels
from agents.params import Params


class Linear(nn.Module):
    """`nn.Linear`, with its initial values, for features that come first."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs, 1).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return kernels.linear(x, self.weight, self.bias)


class LayerNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return kernels.layer_norm(x, self.gain, self.shift)


class Memory(NamedTuple):
    """The tokens that an attention layer looks at, projected once for all its queries."""

    key_value: Tensor  # [2 × width, tokens, batch]
    visible: Tensor | None = None  # [tokens, batch]; None if all are


class Sublayer(nn.Module):
    """Two linear layers around a core, then dropout, a residual connection and LayerNorm."""

    def __init__(self, inner: int, params: Params) -> None:
        super().__init__()
        self.width, self._dropout = params.width, params.dropout
        self.packed = nn.Parameter(torch.zeros(kernels.packed_size(inner, params.width)))
        self.weights.gain.fill_(1)

    @property
    def weights(self) -> kernels.Weights[Tensor]:
        """The parts of `packed`, to read or to set."""
        return kernels.unpack(self.packed.detach(), self.width)

    @property
    def dropout(self) -> float:
        return self._dropout if self.training else 0.0


class Attention(Sublayer):
    """The core is multi-head attention, whose queries come from the first linear layer."""

    def __init__(self, params: Params, *, xavier: bool) -> None:
        super().__init__(params.width, params)
        width, self.heads = params.width, params.heads
        self.key_value = Linear(width, 2 * width)
        # As in nn.MultiheadAttention, where the three projections are one Xavier matrix.
        _uniform(self.weights.input, _xavier_bound(width, 3 * width))
        _uniform(self.key_value.weight, _xavier_bound(width, 3 * width))
        nn.init.zeros_(self.key_value.bias)
        _uniform(self.weights.output, _xavier_bound(width, width) if xavier else width**-0.5)

    def remember(self, x: Tensor, batch: int, visible: Tensor | None = None) -> Memory:
        return Memory(self.key_value(x).view(2 * self.width, -1, batch), visible)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        return kernels.attention(x, *memory, self.heads, self.packed, self.dropout)


class FeedForward(Sublayer):
    """The core is a GELU with dropout."""

    def __init__(self, params: Params, *, xavier: bool) -> None:
        super().__init__(params.feedforward, params)
        w, width, inner = self.weights, params.width, params.feedforward
        for matrix, bias, inputs in (
            (w.input, w.input_bias, width),
            (w.output, w.output_bias, inner),
        ):
            _uniform(matrix, _xavier_bound(width, inner) if xavier else inputs**-0.5)
            _uniform(bias, inputs**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        return kernels.feed_forward(x, self.packed, self.dropout)


def _xavier_bound(inputs: int, outputs: int) -> float:
    return math.sqrt(6 / (inputs + outputs))


def _uniform(weight: Tensor, bound: float) -> None:
    nn.init.uniform_(weight, -bound, bound)
