"""All that differs between OC and FA: how entities become rows, and rows become predictions.

These modules have the batch first, so that a user's own can be made of stock ones. The rest of the
model has it last, and the permutations between the two copy nothing.
"""

import functools
from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from agents.data.events import FEATURES, ROLES, VALUES
from agents.model.layers import LayerNorm, Linear
from sweep.study import InputError, load_class

_BATCH = 7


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


def load_architecture(arch: str, width: int) -> Architecture:
    """OC, FA, or a user's class once it has given the right shapes."""
    return OC() if arch == "OC" else FA() if arch == "FA" else _Own(load_class(arch), width)


@functools.cache
class _Own:
    """A user's architecture, checked, and kept apart from the rest of the model's layout."""

    def __init__(self, kind: type, width: int) -> None:
        self._kind, self.rows_per_entity = kind, getattr(kind, "rows_per_entity", 0)
        if type(self.rows_per_entity) is not int or self.rows_per_entity < 1:
            raise InputError(f"{kind.__name__} needs `rows_per_entity`, a whole number from 1")
        entities = _BATCH, len(ROLES)
        values, rows = (*entities, FEATURES), (*entities, self.rows_per_entity, width)
        with torch.random.fork_rng(devices=[]):
            self._check("rows", width, torch.randint(VALUES, values), rows)
            self._check("readout", width, torch.randn(rows), ((*values, VALUES), entities))

    def rows(self, width: int) -> nn.Module:
        return self._build("rows", width)

    def readout(self, width: int) -> nn.Module:
        return self._build("readout", width)

    def _build(self, name: str, width: int) -> nn.Module:
        module = getattr(self._kind(), name)(width)
        if not isinstance(module, nn.Module):
            raise TypeError(f"a {type(module).__name__} is no nn.Module")
        for weight in module.parameters():
            if nn.parameter.is_lazy(weight):
                raise TypeError("a lazy layer has no weights yet, so give its sizes")
            weight.data = weight.data.contiguous()  # as the fused Adam needs
        # Its own copy, so that `view` works, and no change in place reaches the listener's targets.
        dense = torch.contiguous_format
        module.register_forward_pre_hook(lambda _, given: given[0].clone(memory_format=dense))
        return module

    def _check(self, name: str, width: int, given: Tensor, wanted: object) -> None:
        try:
            found = _shape(self._build(name, width).requires_grad_(False)(given))
        except Exception as error:
            found = f"{type(error).__name__}: {error}"
        if found != wanted:
            raise InputError(
                f"{self._kind.__name__}.{name}({width}) must be a module that turns {given.dtype} "
                f"of the shape {tuple(given.shape)} into {wanted}, where {_BATCH} is the batch. "
                f"It gave {found}"
            )


def _shape(output: object) -> object:
    if isinstance(output, tuple | list):
        return tuple(map(_shape, output))
    if not isinstance(output, Tensor):
        return f"a {type(output).__name__}"
    if output.requires_grad:  # although all its known weights are frozen
        return "a result of weights that would not be trained. Keep layers in an nn.ModuleList"
    return tuple(output.shape) if output.dtype == torch.float32 else f"{output.dtype}, not float32"
