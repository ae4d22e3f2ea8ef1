"""All that differs between OC and FA: how entities become rows, and rows become predictions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.data.events import FEATURES, ROLES, VALUES
from agents.model.layers import LayerNorm, Linear


class Prediction(NamedTuple):
    """The listener's logits."""

    features: Tensor  # [values, roles, features, batch]
    presence: Tensor  # [roles, batch]


def one_hot(indices: Tensor, size: int) -> Tensor:
    """[size, ...]. Unlike torch's, it reads no value back from the device."""
    values = torch.arange(size, device=indices.device)
    return (values.view(-1, *[1] * indices.ndim) == indices).float()


class ObjectRows(nn.Module):
    """OC: one row for each entity (equation 3)."""

    per_entity = 1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.randn(FEATURES, VALUES, width))
        self.mix = Linear(FEATURES * width, width)
        self.norm = LayerNorm(width)

    def forward(self, features: Tensor) -> Tensor:
        """[roles, features, batch] to [width, roles, 1, batch]."""
        width = len(self.mix.weight)
        # W [Val_1; ...; Val_18] is a sum over features, so W is applied to the 72 embeddings
        # rather than to every entity.
        mixed = torch.einsum("ofd,fvd->ovf", self.mix.weight.view(width, FEATURES, -1), self.values)
        chosen = one_hot(features.transpose(0, 1), VALUES).reshape(VALUES * FEATURES, -1)
        rows: Tensor = self.norm(torch.addmm(self.mix.bias, mixed.flatten(1), chosen).relu())
        return rows.view(width, len(ROLES), 1, -1)


class FlatRows(nn.Module):
    """FA: one row, and one table, for each feature of each role."""

    per_entity = FEATURES

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.randn(len(ROLES), FEATURES, VALUES, width))

    def forward(self, features: Tensor) -> Tensor:
        """[roles, features, batch] to [width, roles, features, batch]."""
        return torch.einsum("rfvd,vrfb->drfb", self.values, one_hot(features, VALUES)).contiguous()


class ObjectReadout(nn.Module):
    """OC: an entity's row gives all its features and its presence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = Linear(width, VALUES * FEATURES)
        self.presence = Linear(width, 1)

    def forward(self, rows: Tensor) -> Prediction:
        """`rows` is [width, roles, batch]."""
        x = rows.flatten(1)
        features = self.features(x).view(VALUES, FEATURES, len(ROLES), -1).transpose(1, 2)
        return Prediction(features, self.presence(x).view(len(ROLES), -1))


class FlatReadout(nn.Module):
    """FA: a row gives one feature, and the max and mean of an entity's rows give its presence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = Linear(width, VALUES)
        self.presence = Linear(2 * width, 1)

    def forward(self, rows: Tensor) -> Prediction:
        """`rows` is [width, roles × features, batch]."""
        features = self.features(rows.flatten(1)).view(VALUES, len(ROLES), FEATURES, -1)
        by_entity = rows.view(len(rows), len(ROLES), FEATURES, -1)
        pooled = torch.cat([by_entity.amax(2), by_entity.mean(2)])
        return Prediction(features, self.presence(pooled.flatten(1)).view(len(ROLES), -1))
