"""Adam, as one call of torch's fused implementation."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Minimises an objective as `torch.optim.Adam` does, with β1 = 0.9.

    That class imports torch's compiler, which costs every worker time and memory, and it saves
    settings that tie a checkpoint to one kind of device.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, beta2: float) -> None:
        self._weights, self._lr, self._beta2 = list(weights), lr, beta2
        self.state = {
            "means": [torch.zeros_like(weight) for weight in self._weights],
            "squares": [torch.zeros_like(weight) for weight in self._weights],
            "steps": [weight.new_zeros(()) for weight in self._weights],
        }

    def load_state(self, state: dict[str, list[Tensor]]) -> None:
        for name, tensors in self.state.items():
            for tensor, saved in zip(tensors, state[name], strict=True):
                tensor.copy_(saved)

    def descend(self, objective: Tensor) -> None:
        # With a `max_length` of 1, the speaker's symbol embeddings are not used.
        found = torch.autograd.grad(objective, self._weights, materialize_grads=True)
        gradients = [g.contiguous() for g in found]  # The fused kernel needs its weight's layout.
        with torch.no_grad():
            adam(
                self._weights,
                gradients,
                exp_avgs=self.state["means"],
                exp_avg_sqs=self.state["squares"],
                max_exp_avg_sqs=[],
                state_steps=self.state["steps"],
                fused=True,
                capturable=objective.is_cuda,
                lr=self._lr,
                beta1=0.9,
                beta2=self._beta2,
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
            )
