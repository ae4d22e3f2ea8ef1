"""The game's model written the usual way: the benchmark's baseline and the tests' reference.

It uses stock `torch.nn.Transformer*` modules, with the batch first, and runs the speaker's
decoder again on the whole prefix for each symbol. It shares no model code with `agents`.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from agents.data.datapoints import Datapoints
from agents.data.events import FEATURES, ROLES, VALUES
from agents.params import Params

SLOTS = len(ROLES)


class StockRound(NamedTuple):
    symbols: Tensor  # [batch, positions]
    feature_loss: Tensor  # [batch]
    objective: Tensor  # [batch]


def _layer_settings(params: Params) -> dict[str, Any]:
    return {
        "d_model": params.width,
        "nhead": params.heads,
        "dim_feedforward": params.feedforward,
        "dropout": params.dropout,
        "activation": "gelu",
        "batch_first": True,
    }


def _positions(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


class StockEmbedder(nn.Module):
    offsets: Tensor

    def __init__(self, params: Params, relations: int, *, speaker: bool) -> None:
        super().__init__()
        width, self.is_oc = params.width, params.arch == "OC"
        self.relation = nn.Embedding(relations, 10)
        self.relation_row = nn.Linear(10, width)
        tables = FEATURES if self.is_oc else SLOTS * FEATURES
        self.values = nn.Embedding(tables * VALUES, width)
        self.register_buffer("offsets", VALUES * torch.arange(tables).view(-1, FEATURES), False)
        if self.is_oc:
            self.mix = nn.Linear(FEATURES * width, width)
            self.norm = nn.LayerNorm(width)
        self.place = nn.Parameter(torch.randn(SLOTS, 1 if self.is_oc else FEATURES, width))
        self.unseen = nn.Parameter(torch.randn(width))
        self.marker = nn.Parameter(torch.randn(width)) if speaker else None

    def forward(self, data: Datapoints) -> Tensor:
        rows = self.values(data.features + self.offsets)  # [batch, roles, features, width]
        if self.is_oc:
            rows = self.norm(self.mix(rows.flatten(2)).relu())[:, :, None]
        seen = data.present & ~data.hidden if self.marker is None else data.present
        rows = torch.where(seen[..., None, None], rows, self.unseen) + self.place
        if self.marker is not None:
            rows = rows + data.hidden[..., None, None] * self.marker
        relation = self.relation_row(self.relation(data.relation))
        return torch.cat([relation[:, None], rows.flatten(1, 2)], dim=1)


class StockSpeaker(nn.Module):
    positions: Tensor

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.params = params
        width, settings = params.width, _layer_settings(params)
        self.embedder = StockEmbedder(params, relations, speaker=True)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(**settings), params.speaker_layers, None, False
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(**settings), params.speaker_layers
        )
        self.start = nn.Parameter(torch.zeros(width))
        self.symbols = nn.Parameter(torch.randn(params.vocab_size, width) / math.sqrt(width))
        self.logits = nn.Linear(width, params.vocab_size)
        self.register_buffer("positions", _positions(params.max_length, width), False)

    def forward(self, data: Datapoints, noise: Tensor | None) -> Tensor:
        """One-hot symbols, [batch, max_length, vocabulary]."""
        encoded = self.encoder(self.embedder(data))
        inputs, chosen = [self.start.expand(data.size, -1)], []
        for step in range(self.params.max_length):
            prefix = torch.stack(inputs, dim=1) + self.positions[: step + 1]
            causal = nn.Transformer.generate_square_subsequent_mask(step + 1, prefix.device)
            decoded = self.decoder(prefix, encoded, tgt_mask=causal, tgt_is_causal=True)
            chosen.append(self._choose(self.logits(decoded[:, -1]), noise, step))
            inputs.append(chosen[-1] @ self.symbols * math.sqrt(self.params.width))
        return torch.stack(chosen, dim=1)

    def _choose(self, logits: Tensor, noise: Tensor | None, step: int) -> Tensor:
        if noise is not None:
            logits = logits + noise[:, step]
        hard = torch.zeros_like(logits).scatter_(1, logits.argmax(1, keepdim=True), 1.0)
        if noise is None:
            return hard
        soft = (logits / self.params.temperature).softmax(1)
        return hard + (soft - soft.detach())


class StockListener(nn.Module):
    positions: Tensor

    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        width, layers, settings = params.width, params.listener_layers, _layer_settings(params)
        self.is_oc = params.arch == "OC"
        self.embedder = StockEmbedder(params, relations, speaker=False)
        self.symbols = nn.Parameter(torch.randn(params.vocab_size, width))
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(**settings), layers, nn.LayerNorm(width), False
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(**settings), layers, nn.LayerNorm(width)
        )
        self.features = nn.Linear(width, VALUES * FEATURES if self.is_oc else VALUES)
        self.presence = nn.Linear(width if self.is_oc else 2 * width, 1)
        self.register_buffer("positions", _positions(params.max_length + 1, width), False)

    def forward(self, data: Datapoints, message: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: [batch, values, roles, features] and [batch, roles]."""
        encoded = self.encoder(message @ self.symbols + self.positions, None, padding)
        rows = self.decoder(self.embedder(data), encoded, memory_key_padding_mask=padding)[:, 1:]
        if self.is_oc:
            features = self.features(rows).unflatten(2, (VALUES, FEATURES)).transpose(1, 2)
            return features, self.presence(rows)[..., 0]
        rows = rows.unflatten(1, (SLOTS, FEATURES))
        pooled = torch.cat([rows.amax(2), rows.mean(2)], dim=-1)
        return self.features(rows).movedim(-1, 1), self.presence(pooled)[..., 0]


class StockGame(nn.Module):
    def __init__(self, params: Params, relations: int) -> None:
        super().__init__()
        self.params = params
        self.speaker = StockSpeaker(params, relations)
        self.listener = StockListener(params, relations)

    def forward(self, data: Datapoints, noise: Tensor | None = None) -> StockRound:
        """`noise` is [batch, max_length, vocabulary]."""
        params, device = self.params, data.features.device
        data = Datapoints(*(column.movedim(-1, 0).contiguous() for column in data))
        if noise is None and self.training:
            shape = data.size, params.max_length, params.vocab_size
            noise = -(-torch.rand(shape, device=device).clamp(min=1e-30).log()).log()

        eos = (torch.arange(params.vocab_size, device=device) == 0).float()
        message = torch.cat([self.speaker(data, noise), eos.expand(data.size, 1, -1)], dim=1)
        first_eos = message[..., 0].argmax(1, keepdim=True)
        padding = torch.arange(params.max_length + 1, device=device) > first_eos
        message = torch.where(padding[..., None], eos, message)

        features, presence = self.listener(data, message, padding)
        by_entity = F.cross_entropy(features, data.features, reduction="none").sum(2)
        feature_loss = (by_entity * data.present).sum(1)
        loss = feature_loss + F.binary_cross_entropy_with_logits(
            presence, data.present.float(), reduction="none"
        ).sum(1)
        length = (1 - message[..., 0]).sum(1)
        gate = (loss < params.loss_threshold) & (length > params.free_symbols)
        return StockRound(
            message.argmax(2), feature_loss, loss + gate * params.length_cost * length
        )
