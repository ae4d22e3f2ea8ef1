"""What the `model` parameter names: the VIB, the baseline or the user's own class."""

import torch
from torch import nn

from blm.params import FEED_FORWARD, VIB, Params
from blm.vib.model import FeedForward, Vib
from sweep.study import InputError, load_class

_BATCH = 3


def build_model(params: Params, width: int, sentences: int) -> nn.Module:
    if params.model == VIB:
        return Vib(width, sentences, params.z)
    with torch.random.fork_rng(devices=[]):  # The class may have been edited since `prepare`.
        check_model(params.model, width, sentences)
    return _model_class(params.model)(width, sentences)


def _model_class(name: str) -> type[nn.Module]:
    """That of any model but the VIB."""
    found = FeedForward if name == FEED_FORWARD else load_class(name)
    if not issubclass(found, nn.Module):
        raise InputError(f"model: {name} must be a subclass of torch.nn.Module.")
    return found


def check_model(name: str, width: int, sentences: int) -> None:
    """Build it and pass it one batch, as a trial would."""
    kind, given, wanted = _model_class(name), [_BATCH, sentences, width], [_BATCH, width]
    try:
        model = kind(width, sentences)
        output = model(torch.randn(given))
    except Exception as error:  # It is the user's code.
        problem = f"fails with {type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}"
    else:
        if not isinstance(output, torch.Tensor):
            problem = f"returns a {type(output).__name__}"
        elif list(output.shape) != wanted:
            problem = f"returns the shape {list(output.shape)}"
        elif not (output.requires_grad and list(model.parameters())):
            problem = "has no weights that training could change"
        else:
            return
    raise InputError(
        f"model: {name} {problem}. It is built as {kind.__name__}({width}, {sentences}), from the "
        "vectors' width and the sentences in a context. Its `forward` must turn [batch, sentences, "
        f"width] into [batch, width], here {given} into {wanted}."
    )
