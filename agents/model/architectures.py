"""All that differs between OC and FA: how entities become rows, and rows become predictions.

These modules have the batch first, so that a user's own can be made of stock ones. The rest of the
model has it last, and the permutations between the two copy nothing.
"""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from agents.data.events import FEATURES, ROLES, VALUES
from agents.model.layers import LayerNorm, Linear


class Architecture(Protocol):
    """What `arch` names. Its two modules are built from the model's width."""

    @property
    def rows_per_entity(self) -> int: ...

    @property
    def rows(self) -> Callable[[int], nn.Module]:
        """From values [batch, roles, features] to [batch, roles, rows, width]."""

    @property
    def readout(self) -> Callable[[int], nn.Module]:
        """From such rows to logits: [batch, roles, features, values] and [batch, roles]."""


def one_hot(indices: Tensor, size: int) -> Tensor:
    """[size, ...]. Unlike torch's, it reads no value back from the device."""
    values = torch.arange(size, device=indices.device)
    return (values.view(-1, *[1] * indices.ndim) == indices).float()


class ObjectRows(nn.Module):
    """One row for each entity (equation 3)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.randn(FEATURES, VALUES, width))
        self.mix = Linear(FEATURES * width, width)
        self.norm = LayerNorm(width)

    def forward(self, features: Tensor) -> Tensor:
        width = len(self.mix.weight)
        # W [Val_1; ...; Val_18] is a sum over features, so W is applied to the 72 embeddings
        # rather than to every entity.
        mixed = torch.einsum("ofd,fvd->ovf", self.mix.weight.view(width, FEATURES, -1), self.values)
        chosen = one_hot(features.permute(2, 1, 0), VALUES).reshape(VALUES * FEATURES, -1)
        rows: Tensor = self.norm(torch.addmm(self.mix.bias, mixed.flatten(1), chosen).relu())
        return rows.view(width, len(ROLES), 1, -1).transpose(0, 3)


class ObjectReadout(nn.Module):
    """An entity's row gives all its features and its presence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = Linear(width, VALUES * FEATURES)
        self.presence = Linear(width, 1)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        x = rows.transpose(0, 3).flatten(1)
        features = self.features(x).view(VALUES, FEATURES, len(ROLES), -1).permute(3, 2, 1, 0)
        return features, self.presence(x).view(len(ROLES), -1).T


class OC:
    rows_per_entity, rows, readout = 1, ObjectRows, ObjectReadout


class FlatRows(nn.Module):
    """One row, and one table, for each feature of each role."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.randn(len(ROLES), FEATURES, VALUES, width))

    def forward(self, features: Tensor) -> Tensor:
        chosen = one_hot(features.permute(1, 2, 0), VALUES)
        return torch.einsum("rfvd,vrfb->drfb", self.values, chosen).transpose(0, 3)


class FlatReadout(nn.Module):
    """A row gives one feature, and the max and mean of an entity's rows give its presence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = Linear(width, VALUES)
        self.presence = Linear(2 * width, 1)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        x = rows.transpose(0, 3)
        features = self.features(x.flatten(1)).view(VALUES, len(ROLES), FEATURES, -1)
        pooled = torch.cat([x.amax(2), x.mean(2)])
        return features.transpose(0, 3), self.presence(pooled.flatten(1)).view(len(ROLES), -1).T


class FA:
    rows_per_entity, rows, readout = FEATURES, FlatRows, FlatReadout
