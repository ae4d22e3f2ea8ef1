"""One training step: forward, backward and Adam."""

import torch
from torch import Tensor

from agents.allocator import keep_freed_memory
from agents.cuda_graph import GraphedStep, Step
from agents.data.datapoints import Datapoints
from agents.model.game import Game


def make_optimiser(game: Game) -> torch.optim.Adam:
    return torch.optim.Adam(
        game.parameters(),
        lr=game.params.lr,
        betas=(0.9, game.params.beta2),
        fused=True,
        capturable=next(game.parameters()).is_cuda,
    )


def make_step(game: Game, optimiser: torch.optim.Adam) -> Step:
    """A function that trains on a batch and returns its mean objective, still on the device."""

    def step(batch: Datapoints) -> Tensor:
        optimiser.zero_grad()
        objective: Tensor = game(batch).objective.mean()
        torch.autograd.backward(objective)
        optimiser.step()
        return objective.detach()

    if next(game.parameters()).is_cuda:
        return GraphedStep(step)
    keep_freed_memory()
    return step
