"""One round of the game for a batch of datapoints."""

from typing import NamedTuple

from torch import Tensor, nn

from agents.data.datapoints import Datapoints
from agents.model.listener import Listener, Prediction
from agents.model.loss import feature_loss, length_penalty, presence_loss
from agents.model.messages import Messages, gumbel_noise
from agents.model.speaker import Speaker
from agents.params import Params


class Round(NamedTuple):
    messages: Messages
    feature_loss: Tensor  # [batch], what the paper reports
    objective: Tensor  # [batch], what training minimises
    prediction: Prediction


class Game(nn.Module):
    """A speaker and a listener. The speaker samples in training mode, and is greedy otherwise."""

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.params = params
        self.speaker = Speaker(params, relations)
        self.listener = Listener(params, relations)

    def forward(self, data: Datapoints, noise: Tensor | None = None) -> Round:
        params = self.params
        if noise is None and self.training:
            shape = params.max_length, params.vocab_size, data.size
            noise = gumbel_noise(shape, data.features.device)
        messages = self.speaker(data, noise)
        prediction = self.listener(data, messages)
        features = feature_loss(prediction, data)
        reconstruction = features + presence_loss(prediction, data)
        penalty = length_penalty(messages.length, reconstruction, params)
        return Round(messages, features, reconstruction + penalty, prediction)
