"""The listener: from a message and the entities that it sees to all the entities."""

import torch
from torch import nn

from agents.data.datapoints import Datapoints
from agents.model.architectures import FlatReadout, ObjectReadout, Prediction
from agents.model.embedder import Embedder
from agents.model.messages import Messages
from agents.model.transformer import Decoder, Encoder, sinusoids
from agents.params import Params


class Listener(nn.Module):
    """Equation 2. It takes messages of any length."""

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.embedder = Embedder(params, relations, sees_hidden=False)
        self.symbols = nn.Parameter(torch.randn(params.width, params.vocab_size))
        # The two stacks are laid out like nn.Transformer.
        self.encoder = Encoder(params, params.listener_layers, xavier=True, last_norm=True)
        self.decoder = Decoder(params, params.listener_layers, xavier=True, last_norm=True)
        self.readout = (ObjectReadout if params.arch == "OC" else FlatReadout)(params.width)

    def forward(self, data: Datapoints, messages: Messages) -> Prediction:
        width, length = len(self.symbols), len(messages.visible)
        tokens = self.symbols.mm(messages.one_hot.flatten(1)).view(width, length, -1)
        tokens = tokens + sinusoids(width, length, tokens.device)
        encoded = self.encoder(tokens, messages.visible)
        rows = self.decoder(self.embedder(data), encoded, messages.visible)
        prediction: Prediction = self.readout(rows[:, 1:].contiguous())  # Row 0 is the relation's.
        return prediction
