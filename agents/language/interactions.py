"""The messages and meanings in an EGG `Interaction`. Reading one needs neither EGG nor torch."""

import itertools
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

_EOS = 0


@runtime_checkable
class Interaction(Protocol):
    """The fields that are read. The first dimension of each is the datapoint."""

    sender_input: Any
    message: Any
    message_length: Any


def messages_of(interaction: Interaction) -> list[tuple[int, ...]]:
    """The symbols of each message, up to its eos."""
    symbols = _symbols(_field(interaction, "message"))
    rows = symbols.tolist()
    if symbols.shape[1] == 1 or _has_fixed_length(interaction, symbols):
        return list(map(tuple, rows))
    return [tuple(itertools.takewhile(lambda symbol: symbol != _EOS, row)) for row in rows]


def meanings_of(interaction: Interaction) -> NDArray[Any]:
    """The sender's input as [datapoints, attributes], with one-hot attributes decoded."""
    inputs = _rows(_field(interaction, "sender_input"))
    if (inputs % 1).any():
        raise ValueError(
            "The Interaction's sender_input is continuous. "
            "Pass each message's attributes as the second argument."
        )
    attributes = int(inputs[:1].sum())
    if np.isin(inputs, (0, 1)).all() and attributes and inputs.shape[1] % attributes == 0:
        blocks = inputs.reshape(len(inputs), attributes, -1)
        if (blocks.sum(-1) == 1).all():
            return np.asarray(blocks.argmax(-1))
    return inputs


def _symbols(message: NDArray[Any]) -> NDArray[np.int64]:
    """[datapoints, positions]. Gumbel-softmax leaves a distribution in place of each symbol."""
    if message.dtype.kind == "f" and message.ndim > 1 and _are_distributions(message):
        message = message.argmax(-1)
    if message.ndim > 2 or (message % 1).any():
        raise ValueError(
            "The Interaction's messages are continuous, and the measures need symbols."
        )
    return _rows(message).astype(np.int64)


def _are_distributions(values: NDArray[Any]) -> bool:
    return bool((values >= 0).all()) and np.allclose(values.sum(-1), 1, atol=0.02)


def _has_fixed_length(interaction: Interaction, symbols: NDArray[np.int64]) -> bool:
    """Whether the game counts what follows a 0 as part of the message, so that 0 is no eos."""
    if interaction.message_length is None or (symbols[:, :-1] != _EOS).all():
        return False
    return bool((_field(interaction, "message_length") == symbols.shape[1]).all())


def _rows(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(len(values), int(np.prod(values.shape[1:])))


def _field(interaction: Interaction, name: str) -> NDArray[Any]:
    if (values := getattr(interaction, name)) is None:
        raise ValueError(f"The Interaction has no {name}. Let the game's LoggingStrategy store it.")
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values  # NumPy has no bfloat16
    return np.asarray(values)
