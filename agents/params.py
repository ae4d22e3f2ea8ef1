"""The game's parameters, their defaults and their limits."""

import math
from dataclasses import dataclass

_COUNTS = (
    "speaker_layers",
    "listener_layers",
    "feedforward",
    "batch_size",
    "max_epochs",
    "validate_every",
    "patience",
    "max_length",
    "width",
    "heads",
)


@dataclass(frozen=True)
class Params:
    """One trial's settings. docs/game.md describes each."""

    arch: str = "OC"
    speaker_layers: int = 1
    listener_layers: int = 1
    feedforward: int = 200
    width: int = 32
    heads: int = 8
    dropout: float = 0.1

    vocab_size: int = 128
    max_length: int = 8
    temperature: float = 1.0
    length_cost: float = 1.0
    free_symbols: int = 2
    loss_threshold: float = 5.0

    lr: float = 3e-4
    beta2: float = 0.99
    batch_size: int = 128
    max_epochs: int = 1000
    validate_every: int = 10
    patience: int = 3

    corpus: str = "protoroles"
    split: tuple[float, float, float] = (0.6, 0.1, 0.3)
    split_seed: int = 0

    def __post_init__(self) -> None:
        is_own = ":" in self.arch
        self._require("arch", is_own or self.arch in ("FA", "OC"), "FA, OC or file.py:Class")
        for name in _COUNTS:
            self._require(name, getattr(self, name) >= 1, "at least 1")
        for name in ("dropout", "beta2"):
            self._require(name, 0 <= getattr(self, name) < 1, "at least 0 and below 1")
        for name in ("temperature", "lr"):
            self._require(name, 0 < getattr(self, name) < math.inf, "above 0 and finite")
        for name in ("free_symbols", "loss_threshold", "split_seed"):
            self._require(name, getattr(self, name) >= 0, "at least 0")
        self._require("length_cost", 0 <= self.length_cost < math.inf, "at least 0 and finite")
        self._require("vocab_size", self.vocab_size >= 2, "at least 2, since eos is one symbol")
        self._require("width", self.width % self.heads == 0, f"a multiple of heads ({self.heads})")
        self._require(
            "split",
            min(self.split) > 0 and math.isclose(sum(self.split), 1, abs_tol=1e-6),
            "three shares above 0 that add up to 1, such as [0.6, 0.1, 0.3]",
        )

    def _require(self, name: str, holds: bool, rule: str) -> None:
        if not holds:
            raise ValueError(f"{name} is {getattr(self, name)!r}, but must be {rule}")
