"""Playing a whole part of the corpus with greedy messages and no dropout."""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.data.datapoints import Datapoints
from agents.model.game import Game

BATCH = 512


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
    for indices in torch.arange(data.size, device=data.event.device).split(BATCH):
        batch = data.select(indices)
        messages, feature_loss, objective = game(batch)
        parts.append(
            (batch.hidden.sum(0), messages.symbols.T, messages.length, feature_loss, objective)
        )
    return Transcript(*(torch.cat(column).cpu() for column in zip(*parts, strict=True)))
