"""The two losses, each with its own meaning of the answer that is closest to the output."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from blm.params import Params
from blm.vib.batches import Batch

_MARGIN = 1.0


def closeness(output: Tensor, answers: Tensor, params: Params) -> Tensor:
    """[batch, answers], from [batch, width] and [batch, answers, width]. The highest wins."""
    if params.loss == "bce":
        return -(squash(answers, params) - output.sigmoid()[:, None]).square().sum(2)
    # Not a matrix product, which may round equal answers differently by their position.
    return (answers * output[:, None]).sum(2) / math.sqrt(output.shape[1])


def squash(vectors: Tensor, params: Params) -> Tensor:
    """BCE needs targets between 0 and 1. The paper does not say how it gets them."""
    return torch.sigmoid(params.gain * vectors)


def answer_loss(output: Tensor, batch: Batch, params: Params) -> Tensor:
    """The mean over the batch: of BCE over the width, or of the hinge's sum over wrong answers."""
    if params.loss == "bce":
        right = batch.answers[torch.arange(len(output), device=output.device), batch.correct]
        return binary_cross_entropy_with_logits(output, squash(right, params))
    scores = closeness(output, batch.answers, params)
    hinges = (_MARGIN + scores - scores.gather(1, batch.correct[:, None])).relu()
    wrong = batch.offered.scatter(1, batch.correct[:, None], False)
    return (hinges * wrong).sum(1).mean()


def objective(loss: Tensor, kl: Tensor, width: int, beta: float) -> Tensor:
    """The paper's Equation 1, with the KL added. `kl` is summed over the latent's units.

    BCE is a mean over the width, so dividing the KL by it too makes β = 1 the usual lower bound.
    """
    return loss + beta * kl / width
