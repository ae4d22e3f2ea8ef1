"""The terms of the loss (section 2.2), in nats, each with one value for each datapoint."""

from torch import Tensor
from torch.nn import functional as F

from agents.data.datapoints import Datapoints
from agents.model.listener import Prediction
from agents.params import Params


def feature_loss(prediction: Prediction, data: Datapoints) -> Tensor:
    """The cross-entropy of the features of all present entities, seen or hidden."""
    log_p = prediction.features.log_softmax(0).gather(0, data.features[None])[0]
    return -(log_p.sum(1) * data.present).sum(0)


def presence_loss(prediction: Prediction, data: Datapoints) -> Tensor:
    """The cross-entropy of which roles have an entity."""
    present = data.present.float()
    return F.binary_cross_entropy_with_logits(prediction.presence, present, reduction="none").sum(0)


def length_penalty(length: Tensor, reconstruction: Tensor, params: Params) -> Tensor:
    """λ·|m|, where the reconstruction loss is below τ and |m| is above n_min."""
    applies = (reconstruction < params.loss_threshold) & (length > params.free_symbols)
    return params.length_cost * length * applies
