"""The listener: from a message and the entities that it sees to all the entities."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.data.datapoints import Datapoints
from agents.data.events import ROLES
from agents.model.choice import load_architecture
from agents.model.embedder import Embedder
from agents.model.messages import Messages
from agents.model.transformer import Decoder, Encoder, sinusoids
from agents.params import Params


class Prediction(NamedTuple):
    """The listener's logits."""

    features: Tensor  # [values, roles, features, batch]
    presence: Tensor  # [roles, batch]


class Listener(nn.Module):
    """Equation 2. It takes messages of any length."""

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.embedder = Embedder(params, relations, sees_hidden=False)
        self.symbols = nn.Parameter(torch.randn(params.width, params.vocab_size))
        # The two stacks are laid out like nn.Transformer.
        self.encoder = Encoder(params, params.listener_layers, xavier=True, last_norm=True)
        self.decoder = Decoder(params, params.listener_layers, xavier=True, last_norm=True)
        self.readout = load_architecture(params.arch, params.width).readout(params.width)

    def forward(self, data: Datapoints, messages: Messages) -> Prediction:
        width, length = len(self.symbols), len(messages.visible)
        tokens = self.symbols.mm(messages.one_hot.flatten(1)).view(width, length, -1)
        tokens = tokens + sinusoids(width, length, tokens.device)
        encoded = self.encoder(tokens, messages.visible)
        rows = self.decoder(self.embedder(data), encoded, messages.visible)
        entities = rows[:, 1:].contiguous().unflatten(1, (len(ROLES), -1))  # Row 0 is the relation.
        features, presence = self.readout(entities.transpose(0, 3))
        return Prediction(features.transpose(0, 3), presence.T)
