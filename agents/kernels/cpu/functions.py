"""The compiled kernels as differentiable torch functions. Other sizes go to `plain`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.kernels import plain
from agents.kernels.cpu import attention as attention_kernel
from agents.kernels.cpu import feed_forward as feed_forward_kernel
from agents.kernels.cpu import norm, sampling
from agents.kernels.cpu.head import HEAD_SIZE
from agents.kernels.cpu.lanes import LANES
from agents.kernels.cpu.linear import ROWS
from agents.kernels.weights import inner_size


def attention(
    x: Tensor, key_value: Tensor, visible: Tensor | None, heads: int, packed: Tensor, dropout: float
) -> Tensor:
    width, (_, keys, batch) = x.shape[0], key_value.shape
    if width != heads * HEAD_SIZE or width % LANES or batch % LANES:
        return plain.attention(x, key_value, visible, heads, packed, dropout)
    mask = np.zeros((keys, batch), np.float32)
    if visible is not None:
        mask[~visible.numpy()] = -np.inf
    return _run(attention_kernel, (mask, _draw(dropout)), x, key_value, packed)


def feed_forward(x: Tensor, packed: Tensor, dropout: float) -> Tensor:
    width, columns = x.shape
    if width % LANES or columns % LANES or inner_size(packed.numel(), width) % ROWS:
        return plain.feed_forward(x, packed, dropout)
    return _run(feed_forward_kernel, (_draw(dropout),), x, packed)


def straight_through(noisy: Tensor, temperature: float) -> Tensor:
    if noisy.shape[1] % LANES:
        return plain.straight_through(noisy, temperature)
    return _run(sampling, (float(temperature),), noisy)


def layer_norm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    if x.shape[1] % LANES:
        return plain.layer_norm(x, gain, shift)
    return _run(norm, (), x, gain, shift)


def _draw(dropout: float) -> tuple[float, int, int]:
    """A sublayer's `Dropout`. Its counters come from torch, so `torch.manual_seed` fixes them."""
    core, update = torch.randint(2**32, (2,)).tolist() if dropout else (0, 0)
    return float(dropout), core, update


class _Kernel(torch.autograd.Function):
    """Runs a module's `forward` and `backward` on the tensors' own memory."""

    @staticmethod
    def forward(ctx: Any, module: Any, constants: tuple[Any, ...], *tensors: Tensor) -> Tensor:
        arguments = *[tensor.contiguous().numpy() for tensor in tensors], *constants
        output, *saved = module.forward(*arguments)
        ctx.module, ctx.arguments = module, (*arguments, *saved)
        return torch.from_numpy(output)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.module.backward(d_output.contiguous().numpy(), *ctx.arguments)
        return None, None, *map(torch.from_numpy, gradients)


_run: Callable[..., Tensor] = _Kernel.apply
