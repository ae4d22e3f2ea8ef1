"""The operations in which the model spends its time.

`plain` defines them in torch. On a CPU, `cpu` runs them as Numba kernels instead, and `gpu` has
them in Triton. `x` and every result are [features, tokens × batch]. The two sublayers include their
residual connection and norm.
"""

import functools
import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

from agents.kernels import plain
from agents.kernels.weights import Weights, packed_size, unpack

__all__ = [
    "Weights",
    "attention",
    "feed_forward",
    "layer_norm",
    "linear",
    "packed_size",
    "straight_through",
    "unpack",
    "using",
]

_chosen: ContextVar[Any] = ContextVar("kernels", default=None)


def attention(
    x: Tensor, key_value: Tensor, visible: Tensor | None, heads: int, packed: Tensor, dropout: float
) -> Tensor:
    """Attend to the `visible` [keys, batch] tokens of `key_value` [2 × width, keys, batch]."""
    output: Tensor = _backend(x).attention(x, key_value, visible, heads, packed, dropout)
    return output


def feed_forward(x: Tensor, packed: Tensor, dropout: float) -> Tensor:
    """Pass each token through a hidden layer with a GELU."""
    output: Tensor = _backend(x).feed_forward(x, packed, dropout)
    return output


def straight_through(noisy: Tensor, temperature: float) -> Tensor:
    """The highest of the noisy logits, one-hot, with the gradient of their softmax."""
    output: Tensor = _backend(noisy).straight_through(noisy, temperature)
    return output


def layer_norm(x: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """Standardise each token's features, then scale and shift them."""
    output: Tensor = _backend(x).layer_norm(x, gain, shift)
    return output


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """weight · x + bias, where `bias` is [outputs, 1]."""
    output: Tensor = (_chosen.get() or plain).linear(x, weight, bias)
    return output


@contextmanager
def using(backend: Any) -> Iterator[None]:
    """Run the operations in `backend`. None is the default: Numba on a CPU, else plain torch."""
    token = _chosen.set(backend)
    try:
        yield
    finally:
        _chosen.reset(token)


def _backend(x: Tensor) -> Any:
    return _chosen.get() or (_cpu_backend() if x.is_cpu and x.dtype == torch.float32 else plain)


@functools.cache
def _cpu_backend() -> Any:
    try:
        importlib.import_module("numba")
    except ImportError as error:
        message = f"Numba does not import ({error}), so the game trains several times slower."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return plain
    return importlib.import_module("agents.kernels.cpu.functions")
