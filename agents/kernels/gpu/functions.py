"""The Triton kernels as differentiable torch functions. Other sizes go to `plain`."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from agents.kernels import plain
from agents.kernels.gpu import attention, feed_forward, linear, norm, sampling
from agents.kernels.gpu.tiles import WIDTH


class Kernels:
    """The operations for one forward pass. Make a new one for each.

    Its calls share one draw of dropout's seeds, and one sum of each weight's gradient.
    """

    def __init__(self, device: torch.device) -> None:
        self._seeds = _seeds(device)
        self._uses: dict[tuple[Tensor, ...], tuple[list[Tensor], Tensor | None]] = {}

    def attention(
        self,
        x: Tensor,
        key_value: Tensor,
        visible: Tensor | None,
        heads: int,
        packed: Tensor,
        dropout: float,
    ) -> Tensor:
        if (len(x), heads) != (WIDTH.value, attention.HEADS.value):
            return plain.attention(x, key_value, visible, heads, packed, dropout)
        constants = visible, next(self._seeds), float(dropout)
        return self._run(attention, (x, key_value), (packed,), constants)

    def feed_forward(self, x: Tensor, packed: Tensor, dropout: float) -> Tensor:
        if len(x) != WIDTH.value:
            return plain.feed_forward(x, packed, dropout)
        return self._run(feed_forward, (x,), (packed,), (next(self._seeds), float(dropout)))

    def straight_through(self, noisy: Tensor, temperature: float) -> Tensor:
        if len(noisy) > sampling.MOST_SYMBOLS:
            return plain.straight_through(noisy, temperature)
        return self._run(sampling, (noisy,), (), (float(temperature),))

    def layer_norm(self, x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
        if len(x) != WIDTH.value:
            return plain.layer_norm(x, gain, shift)
        return self._run(norm, (x,), (gain, shift), ())

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self._run(linear, (x,), (weight, bias), ())

    def _run(
        self,
        module: Any,
        inputs: tuple[Tensor, ...],
        weights: tuple[Tensor, ...],
        constants: tuple[Any, ...],
    ) -> Tensor:
        if weights not in self._uses:
            partials: list[Tensor] = []
            self._uses[weights] = partials, _sum_later(partials, *weights) if weights else None
        return _kernel(module, (*weights, *constants), *self._uses[weights], *inputs)


def _seeds(device: torch.device) -> Iterator[Tensor]:
    """Two for each sublayer. They stay on the device, so a replayed graph draws new ones."""
    while True:
        yield from torch.randint(2**62, (128, 2), device=device)


class _Kernel(torch.autograd.Function):
    """Runs a module's `forward` and `backward`, and leaves the weights' gradients in `partials`."""

    @staticmethod
    def forward(
        ctx: Any,
        module: Any,
        others: tuple[Any, ...],
        partials: list[Tensor],
        link: Tensor | None,
        *inputs: Tensor,
    ) -> Any:
        arguments = [a.contiguous() if isinstance(a, Tensor) else a for a in (*inputs, *others)]
        output, *saved = module.forward(*arguments)
        ctx.module, ctx.arguments, ctx.partials = module, (*arguments, *saved), partials
        ctx.inputs = len(inputs)
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.module.backward(d_output, *ctx.arguments)
        ctx.partials.extend(gradients[ctx.inputs :])
        return None, None, None, None, *gradients[: ctx.inputs]


class _SumLater(torch.autograd.Function):
    """Gives weights the sum of their `partials`, once all kernels that took its output have run.

    The speaker uses a weight for each symbol, and autograd would launch a sum and an addition for
    each use.
    """

    @staticmethod
    def forward(ctx: Any, partials: list[Tensor], *weights: Tensor) -> Tensor:
        ctx.partials, ctx.shapes = partials, [weight.shape for weight in weights]
        ctx.set_materialize_grads(False)
        return weights[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor | None, ...]:
        rows = torch.cat(ctx.partials) if len(ctx.partials) > 1 else ctx.partials[0]
        ctx.partials.clear()
        totals = rows.sum(0).split([shape.numel() for shape in ctx.shapes])
        return None, *(total.view(shape) for total, shape in zip(totals, ctx.shapes, strict=True))


_kernel: Callable[..., Tensor] = _Kernel.apply
_sum_later: Callable[..., Tensor] = _SumLater.apply
