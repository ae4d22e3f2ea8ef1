"""What an agent sees of a datapoint, as the matrix V of the paper."""

import torch
from torch import Tensor, nn

from agents.data.datapoints import Datapoints
from agents.data.events import NOT_APPLICABLE, ROLES
from agents.model.choice import load_architecture
from agents.model.layers import Linear
from agents.params import Params

RELATION_SIZE = 10


class Embedder(nn.Module):
    """One row for the relation, then the rows of the three roles."""

    def __init__(self, params: Params, relations: int, *, sees_hidden: bool) -> None:
        super().__init__()
        width = params.width
        self.relation = nn.Embedding(relations, RELATION_SIZE)
        self.relation_row = Linear(RELATION_SIZE, width)
        architecture = load_architecture(params.arch, width)
        self.rows = architecture.rows(width)
        # Role(r) in OC, and Idx(k) in FA.
        self.place = nn.Parameter(torch.randn(width, len(ROLES), architecture.rows_per_entity, 1))
        self.unseen = nn.Parameter(torch.randn(width, 1, 1, 1))
        self.marker = nn.Parameter(torch.randn(width, 1, 1, 1)) if sees_hidden else None

    def forward(self, data: Datapoints) -> Tensor:
        """[width, 1 + rows, batch]."""
        present, hidden = data.present[:, None].float(), data.hidden[:, None].float()
        if self.marker is None:
            # An architecture may mix the entities, so it must never be given the hidden ones.
            features = data.features.masked_fill(data.hidden[:, None], NOT_APPLICABLE)
            seen = present - hidden
            entity = self.unseen * (1 - seen)  # [width, roles, 1, batch]
        else:
            features, seen = data.features, present
            entity = self.unseen * (1 - seen) + self.marker * hidden
        rows = self.rows(features.permute(2, 0, 1)).transpose(0, 3).contiguous()
        rows = torch.addcmul(entity + self.place, rows, seen)
        relation = self.relation_row(self.relation(data.relation).T)
        return torch.cat([relation[:, None], rows.flatten(1, 2)], dim=1)
