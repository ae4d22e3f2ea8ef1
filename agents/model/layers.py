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
        return torch.addmm(self.bias, self.weight, x)


class LayerNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width, 1))
        self.shift = nn.Parameter(torch.zeros(width, 1))

    def forward(self, x: Tensor) -> Tensor:
        return kernels.layer_norm(x, self.gain, self.shift)


class Memory(NamedTuple):
    """The tokens that an attention layer looks at, projected once for all its queries."""

    key_value: Tensor  # [2 × width, tokens, batch]
    visible: Tensor | None = None  # [tokens, batch]; None if all are


class _Sublayer(nn.Module):
    """What attention and feed-forward sublayers end with."""

    def __init__(self, inner: int, params: Params) -> None:
        super().__init__()
        self.output = Linear(inner, params.width)
        self.norm = LayerNorm(params.width)
        self._dropout = params.dropout

    @property
    def dropout(self) -> float:
        return self._dropout if self.training else 0.0

    def add_norm(self, x: Tensor, inner: Tensor) -> Tensor:
        """LayerNorm(x + dropout(output(inner)))."""
        output, norm = self.output, self.norm
        update = output.weight.mm(inner)
        return kernels.add_norm(x, update, output.bias, norm.gain, norm.shift, self.dropout)


class Attention(_Sublayer):
    """Multi-head attention, with its residual connection and norm."""

    def __init__(self, params: Params) -> None:
        super().__init__(params.width, params)
        self.heads = params.heads
        self.query = Linear(params.width, params.width)
        self.key_value = Linear(params.width, 2 * params.width)
        # As in nn.MultiheadAttention, where the three projections are one Xavier matrix.
        bound = math.sqrt(6 / (4 * params.width))
        for projection in (self.query, self.key_value):
            nn.init.uniform_(projection.weight, -bound, bound)
        for projection in (self.query, self.key_value, self.output):
            nn.init.zeros_(projection.bias)

    def remember(self, x: Tensor, batch: int, visible: Tensor | None = None) -> Memory:
        return Memory(self.key_value(x).view(2 * len(x), -1, batch), visible)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        return self.add_norm(x, kernels.attend(self.query(x), *memory, self.heads, self.dropout))


class FeedForward(_Sublayer):
    """Two linear layers around a GELU, with their residual connection and norm."""

    def __init__(self, params: Params) -> None:
        super().__init__(params.feedforward, params)
        self.expand = Linear(params.width, params.feedforward)

    def forward(self, x: Tensor) -> Tensor:
        expand = self.expand
        return self.add_norm(
            x, kernels.gelu_dropout(expand.weight.mm(x), expand.bias, self.dropout)
        )
