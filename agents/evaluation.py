"""Playing a whole part of the corpus with greedy messages and no dropout."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from agents.data.datapoints import Datapoints
from agents.model.game import Game

BATCH = 256
ROUND = 16

_Part = TypeVar("_Part")


class Transcript(NamedTuple):
    """What happened for each datapoint, on the CPU."""

    length: Tensor  # [datapoints]
    feature_loss: Tensor  # [datapoints]
    objective: Tensor  # [datapoints]


def evaluate(game: Game, data: Datapoints) -> Transcript:
    def play(batch: Datapoints, _places: Tensor) -> Transcript:
        messages, feature_loss, objective, _ = game(batch)
        return Transcript(messages.length, feature_loss, objective)

    game.eval()
    columns = zip(*in_batches(data, play), strict=True)
    return Transcript(*(torch.cat(column)[: data.size].cpu() for column in columns))


@torch.no_grad()
def in_batches(data: Datapoints, function: Callable[[Datapoints, Tensor], _Part]) -> list[_Part]:
    """Call `function` with each batch and its places in `data`.

    The last is filled up with repeats, since the fast kernels need a round size.
    """
    if not data.size:
        return []
    padded = torch.arange(data.size + -data.size % ROUND, device=data.event.device) % data.size
    return [function(data.select(places), places) for places in torch.split(padded, BATCH)]
