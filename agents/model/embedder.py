"""What an agent sees of a datapoint, as the matrix V of the paper."""

import torch
from torch import Tensor, nn

from agents.data.datapoints import Datapoints
from agents.data.events import ROLES
from agents.model.architectures import FlatRows, ObjectRows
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
        self.rows = ObjectRows(width) if params.arch == "OC" else FlatRows(width)
        # Role(r) in OC, and Idx(k) in FA.
        self.place = nn.Parameter(torch.randn(width, len(ROLES), self.rows.per_entity, 1))
        self.unseen = nn.Parameter(torch.randn(width, 1, 1, 1))
        self.marker = nn.Parameter(torch.randn(width, 1, 1, 1)) if sees_hidden else None

    def forward(self, data: Datapoints) -> Tensor:
        """[width, 1 + rows, batch]."""
        present, hidden = data.present[:, None].float(), data.hidden[:, None].float()
        if self.marker is None:
            seen = present - hidden
            entity = self.unseen * (1 - seen)  # [width, roles, 1, batch]
        else:
            seen = present
            entity = self.unseen * (1 - seen) + self.marker * hidden
        rows = torch.addcmul(entity + self.place, self.rows(data.features), seen)
        relation = self.relation_row(self.relation(data.relation).T)
        return torch.cat([relation[:, None], rows.flatten(1, 2)], dim=1)
