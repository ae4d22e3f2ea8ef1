"""A third architecture for the game: an entity is the sum of its features' embeddings."""

import torch
from torch import Tensor, nn

from agents.model.architectures import OC

FEATURES, VALUES = 18, 4


class SummedRows(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(FEATURES * VALUES, width)
        nn.init.normal_(self.embedding.weight, std=FEATURES**-0.5)  # so that the sum has sd 1

    def forward(self, values: Tensor) -> Tensor:  # [batch, roles, features]
        first = VALUES * torch.arange(FEATURES, device=values.device)
        embedded: Tensor = self.embedding(first + values)  # [batch, roles, features, width]
        return embedded.sum(2, keepdim=True)  # [batch, roles, 1, width]


class Summed:
    rows_per_entity = 1
    rows = SummedRows
    readout = OC.readout
