"""One training step: forward, backward and Adam."""

from torch import Tensor

from agents import kernels
from agents.adam import Adam
from agents.allocator import keep_freed_memory
from agents.cuda_graph import GraphedStep, Step
from agents.data.datapoints import Datapoints
from agents.model.game import Game


def make_optimiser(game: Game) -> Adam:
    weights = [weight for weight in game.parameters() if weight.requires_grad]
    return Adam(weights, game.params.lr, game.params.beta2)


def make_step(game: Game, optimiser: Adam, triton: bool = False) -> Step:
    """A function that trains on a batch and returns its mean objective, still on the device."""

    def step(batch: Datapoints) -> Tensor:
        objective = mean_objective(game, batch, triton)
        optimiser.descend(objective)
        return objective.detach()

    if next(game.parameters()).is_cuda:
        return GraphedStep(step)
    keep_freed_memory()
    return step


def mean_objective(
    game: Game, batch: Datapoints, triton: bool, noise: Tensor | None = None
) -> Tensor:
    backend = None
    if triton:  # It comes with torch's CUDA build, so it may be missing.
        from agents.kernels.gpu.functions import Kernels

        backend = Kernels(batch.event.device)
    with kernels.using(backend):
        objective: Tensor = game(batch, noise).objective
    return objective.mean()
