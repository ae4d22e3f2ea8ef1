"""The speaker: from a datapoint to a message."""

import math

import torch
from torch import Tensor, nn

from agents.data.datapoints import Datapoints
from agents.model.embedder import Embedder
from agents.model.layers import Linear
from agents.model.messages import Messages, end_messages, gumbel_softmax, most_likely
from agents.model.transformer import Decoder, Decoding, Encoder, sinusoids
from agents.params import Params


class Speaker(nn.Module):
    """Equation 1, and the decoding that follows it."""

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.params = params
        self.temperature = params.temperature  # EGG's TemperatureUpdater anneals it
        width = params.width
        self.embedder = Embedder(params, relations, sees_hidden=True)
        self.encoder = Encoder(params, params.speaker_layers, xavier=False, last_norm=False)
        self.decoder = Decoder(params, params.speaker_layers, xavier=False, last_norm=False)
        self.start = nn.Parameter(torch.zeros(width, 1))
        self.symbols = nn.Parameter(torch.randn(width, params.vocab_size) / math.sqrt(width))
        self.logits = Linear(width, params.vocab_size)

    def forward(self, data: Datapoints, noise: Tensor | None = None) -> Messages:
        """Sample with Gumbel `noise`, [max_length, vocabulary, batch], or be greedy without."""
        params = self.params
        decoding = Decoding(self.decoder, self.encoder(self.embedder(data)))
        positions = sinusoids(params.width, params.max_length, self.start.device)
        embeddings = self.symbols * math.sqrt(params.width)
        chosen: list[Tensor] = []
        for step, position in enumerate(positions.unbind(1)):
            previous = embeddings.mm(chosen[-1]) if chosen else self.start.expand(-1, data.size)
            logits = self.logits(decoding.feed(previous + position))
            if noise is None:
                chosen.append(most_likely(logits))
            else:
                chosen.append(gumbel_softmax(logits, noise[step], self.temperature))
        return end_messages(torch.stack(chosen, dim=1))

    def log_probability(self, data: Datapoints, messages: Messages) -> Tensor:
        """u(m), [batch]. It counts the eos, and `max_length` does not bind it."""
        width, symbols = self.params.width, messages.symbols
        decoding = Decoding(self.decoder, self.encoder(self.embedder(data)))
        positions = sinusoids(width, len(symbols), self.start.device)
        previous = self.start.expand(-1, data.size)
        terms = []
        for symbol, position in zip(symbols, positions.unbind(1), strict=True):
            logits = self.logits(decoding.feed(previous + position))
            terms.append(logits.log_softmax(0).gather(0, symbol[None])[0])
            previous = self.symbols[:, symbol] * math.sqrt(width)
        return (torch.stack(terms) * messages.visible).sum(0)
