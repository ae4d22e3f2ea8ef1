"""A sublayer's weights, kept end to end in one vector.

In a model this small, much of a step's time is a fixed cost for each tensor, in autograd and
in the optimiser. One tensor in place of six saves most of it.
"""

from typing import Generic, NamedTuple, TypeVar

from torch import Tensor

T = TypeVar("T")


class Weights(NamedTuple, Generic[T]):
    """The terms of LayerNorm(x + dropout(outputᵀ · core(input · x + input_bias) + output_bias))."""

    input: T  # [inner, width]
    output: T  # [inner, width]
    input_bias: T  # [inner]
    output_bias: T  # [width]
    gain: T  # [width]
    shift: T  # [width]


def packed_size(inner: int, width: int) -> int:
    return inner * (2 * width + 1) + 3 * width


def inner_size(packed: int, width: int) -> int:
    return (packed - 3 * width) // (2 * width + 1)


def unpack(packed: Tensor, width: int) -> Weights[Tensor]:
    """Views of the vector's parts."""
    inner = inner_size(len(packed), width)
    first, second, *vectors = packed.split_with_sizes([inner * width] * 2 + [inner] + [width] * 3)
    return Weights(first.view(inner, width), second.view(inner, width), *vectors)
