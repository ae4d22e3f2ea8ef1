"""Messages, and how a speaker's scores become symbols."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from agents import kernels
from agents.model.architectures import one_hot

EOS = 0

Message = tuple[int, ...]
"""One message's symbols, without eos."""


class Messages(NamedTuple):
    """A batch of messages. Each ends with eos, and holds only eos after its first."""

    one_hot: Tensor  # [vocabulary, positions, batch]; carries the gradient in training
    visible: Tensor  # [positions, batch], true up to and including the first eos

    @property
    def symbols(self) -> Tensor:
        """[positions, batch]."""
        return self.one_hot.argmax(0)

    @property
    def length(self) -> Tensor:
        """|m|, without eos, [batch]."""
        return (1 - self.one_hot[EOS]).sum(0)


def end_messages(chosen: Tensor) -> Messages:
    """Append eos to one-hot symbols, and turn all that follows a first eos into eos."""
    vocabulary, _, batch = chosen.shape
    eos = one_hot(chosen.new_full((1, batch), EOS), vocabulary)
    padded = torch.cat([chosen, eos], dim=1)
    is_eos = padded[EOS].detach()
    visible = is_eos.cumsum(0) == is_eos
    return Messages(torch.lerp(eos, padded, visible.float()), visible)


def from_symbols(symbols: Tensor, vocabulary: int) -> Messages:
    """`symbols` is [positions, batch], padded with eos."""
    return end_messages(one_hot(symbols.contiguous(), vocabulary))


def pad(messages: Sequence[Message]) -> Tensor:
    """[messages, positions], with eos after all but the longest."""
    longest = max(map(len, messages), default=0)
    return torch.tensor([[*m, *[EOS] * (longest - len(m))] for m in messages], dtype=torch.long)


def unpad(symbols: Tensor) -> list[Message]:
    """`symbols` is [messages, positions]."""
    return [tuple(symbol for symbol in row if symbol != EOS) for row in symbols.tolist()]


def gumbel_noise(shape: tuple[int, ...], device: torch.device) -> Tensor:
    uniform = torch.rand(shape, device=device).clamp_(min=torch.finfo().tiny)
    return uniform.log_().neg_().log_().neg_()


def most_likely(logits: Tensor) -> Tensor:
    """The best symbol, one-hot. [vocabulary, batch] in and out."""
    return torch.zeros_like(logits).scatter_(0, logits.max(0, keepdim=True).indices, 1.0)


def gumbel_softmax(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """A one-hot sample that has the gradient of its Gumbel-softmax relaxation."""
    return kernels.straight_through(logits + noise, temperature)
