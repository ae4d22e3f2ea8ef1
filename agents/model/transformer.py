"""The encoder and decoder stacks, Tfm_e and Tfm_d in the paper."""

import functools

import torch
from torch import Tensor, nn

from agents.model.layers import Attention, FeedForward, LayerNorm, Memory
from agents.params import Params


@functools.cache
def sinusoids(width: int, length: int, device: torch.device) -> Tensor:
    """The position embeddings of Vaswani et al. (2017), [width, length, 1]."""
    feature = torch.arange(width, device=device)[:, None]
    angle = torch.arange(length, device=device) / 10_000 ** (feature // 2 * 2 / width)
    return torch.where(feature % 2 == 0, angle.sin(), angle.cos())[..., None]


class EncoderLayer(nn.Module):
    def __init__(self, params: Params, *, xavier: bool) -> None:
        super().__init__()
        self.attention = Attention(params, xavier=xavier)
        self.feed_forward = FeedForward(params, xavier=xavier)

    def forward(self, x: Tensor, batch: int, visible: Tensor | None) -> Tensor:
        x = self.attention(x, self.attention.remember(x, batch, visible))
        output: Tensor = self.feed_forward(x)
        return output


class DecoderLayer(nn.Module):
    def __init__(self, params: Params, *, xavier: bool) -> None:
        super().__init__()
        self.attention = Attention(params, xavier=xavier)
        self.cross_attention = Attention(params, xavier=xavier)
        self.feed_forward = FeedForward(params, xavier=xavier)

    def forward(self, x: Tensor, own: Memory, source: Memory) -> Tensor:
        x = self.attention(x, own)
        x = self.cross_attention(x, source)
        output: Tensor = self.feed_forward(x)
        return output


class Encoder(nn.Module):
    def __init__(self, params: Params, layers: int, *, xavier: bool, last_norm: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(params, xavier=xavier) for _ in range(layers))
        self.norm = LayerNorm(params.width) if last_norm else nn.Identity()

    def forward(self, tokens: Tensor, visible: Tensor | None = None) -> Tensor:
        """[width, tokens, batch] in and out. No token sees those that are not `visible`."""
        x = tokens.flatten(1)
        for layer in self.layers:
            x = layer(x, tokens.shape[-1], visible)
        output: Tensor = self.norm(x)
        return output.view_as(tokens)


class Decoder(nn.Module):
    def __init__(self, params: Params, layers: int, *, xavier: bool, last_norm: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(params, xavier=xavier) for _ in range(layers))
        self.norm = LayerNorm(params.width) if last_norm else nn.Identity()

    def forward(self, tokens: Tensor, encoded: Tensor, visible: Tensor | None = None) -> Tensor:
        """Decode [width, tokens, batch] at once: each token sees all the others."""
        x = Decoding(self, encoded, visible).feed(tokens.flatten(1))
        return x.view_as(tokens)


class Decoding:
    """A decoder at work on one batch, with its key-value cache.

    Tokens see those that were fed with them or before them, so feeding one at a time is causal.
    """

    def __init__(self, decoder: Decoder, encoded: Tensor, visible: Tensor | None = None) -> None:
        self._layers = [layer for layer in decoder.layers if isinstance(layer, DecoderLayer)]
        self._norm = decoder.norm
        self._batch = encoded.shape[-1]
        self._sources = [
            layer.cross_attention.remember(encoded.flatten(1), self._batch, visible)
            for layer in self._layers
        ]
        self._cache: dict[int, Tensor] = {}

    def feed(self, x: Tensor) -> Tensor:
        """The output for the next tokens, [width, tokens × batch] in and out."""
        for depth, layer in enumerate(self._layers):
            key_value = layer.attention.remember(x, self._batch).key_value
            if depth in self._cache:
                key_value = torch.cat([self._cache[depth], key_value], dim=1)
            self._cache[depth] = key_value
            x = layer(x, Memory(key_value), self._sources[depth])
        output: Tensor = self._norm(x)
        return output
