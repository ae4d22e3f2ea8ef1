"""What the `arch` parameter names: OC, FA or the user's own class."""

import functools

import torch
from torch import Tensor, nn

from agents.data.events import FEATURES, ROLES, VALUES
from agents.model.architectures import FA, OC, Architecture
from sweep.study import InputError, load_class

_BATCH = 7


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
