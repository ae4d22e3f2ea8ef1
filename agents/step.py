"""One training step: forward, backward and Adam."""

from torch import Tensor

from agents.adam import Adam
from agents.allocator import keep_freed_memory
from agents.cuda_graph import GraphedStep, Step
from agents.data.datapoints import Datapoints
from agents.model.game import Game


def make_optimiser(game: Game) -> Adam:
    return Adam(game.parameters(), game.params.lr, game.params.beta2)


def make_step(game: Game, optimiser: Adam) -> Step:
    """A function that trains on a batch and returns its mean objective, still on the device."""

    def step(batch: Datapoints) -> Tensor:
        objective: Tensor = game(batch).objective.mean()
        optimiser.descend(objective)
        return objective.detach()

    if next(game.parameters()).is_cuda:
        return GraphedStep(step)
    keep_freed_memory()
    return step
