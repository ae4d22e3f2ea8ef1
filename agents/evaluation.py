"""Playing a whole part of the corpus with greedy messages and no dropout."""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.data.datapoints import Datapoints
from agents.model.game import Game

BATCH = 256
ROUND = 16


class Transcript(NamedTuple):
    """What happened for each datapoint, on the CPU."""

    hidden: Tensor  # [datapoints], the k of D_k
    symbols: Tensor  # [datapoints, positions]
    length: Tensor  # [datapoints]
    feature_loss: Tensor  # [datapoints]
    objective: Tensor  # [datapoints]


@torch.no_grad()
def evaluate(game: Game, data: Datapoints) -> Transcript:
    game.eval()
    parts = []
    # The last batch is filled up with repeats, since the fast kernels need a round size.
    padded = torch.arange(data.size + -data.size % ROUND, device=data.event.device) % data.size
    for indices in torch.split(padded, BATCH):
        batch = data.select(indices)
        messages, feature_loss, objective = game(batch)
        parts.append(
            (batch.hidden.sum(0), messages.symbols.T, messages.length, feature_loss, objective)
        )
    return Transcript(
        *(torch.cat(column)[: data.size].cpu() for column in zip(*parts, strict=True))
    )
