"""A finished trial's agents, for the built-in measures and for your own."""

import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agents.allocator import keep_freed_memory
from agents.data.datapoints import Datapoints, Splits
from agents.evaluation import in_batches
from agents.model.game import Game
from agents.model.loss import feature_loss, presence_loss
from agents.model.messages import Message, Messages, from_symbols, pad, unpad
from agents.params import Params
from agents.training import WEIGHTS, load_splits
from sweep.study import InputError, Trial

__all__ = ["TrainedAgents", "load_agents"]


@dataclass(frozen=True)
class TrainedAgents:
    """A speaker and a listener without dropout, and the data of their trial.

    A message is a tuple of symbols without eos. Those to be scored may have any length.
    """

    game: Game
    splits: Splits
    _said: dict[bytes, Message] = field(default_factory=dict, init=False, repr=False)

    def speak(self, data: Datapoints) -> list[Message]:
        """The greedy message for each datapoint. Measures ask about the same ones repeatedly."""
        inputs = torch.cat([data.relation[None], *data.features, data.present, data.hidden])
        keys = [row.tobytes() for row in inputs.T.cpu().numpy()]
        if new := {key: place for place, key in enumerate(keys) if key not in self._said}:
            unheard = data.select(torch.tensor(list(new.values())))
            parts = in_batches(unheard, lambda batch, _: self.game.speaker(batch).symbols.T)
            self._said.update(zip(new, unpad(torch.cat(parts)[: len(new)]), strict=True))
        return [self._said[key] for key in keys]

    def feature_loss(self, data: Datapoints, messages: Sequence[Message]) -> NDArray[np.float64]:
        """The loss that the paper reports, which leaves out presence."""
        listener = self.game.listener
        return self._score(lambda batch, m: feature_loss(listener(batch, m), batch), data, messages)

    def listener_loss(self, data: Datapoints, messages: Sequence[Message]) -> NDArray[np.float64]:
        """l(m): the loss on features and presence, had the listener received each message."""

        def loss(batch: Datapoints, heard: Messages) -> Tensor:
            prediction = self.game.listener(batch, heard)
            return feature_loss(prediction, batch) + presence_loss(prediction, batch)

        return self._score(loss, data, messages)

    def log_probability(self, data: Datapoints, messages: Sequence[Message]) -> NDArray[np.float64]:
        """u(m): how likely the speaker is to say each message and then eos."""
        return self._score(self.game.speaker.log_probability, data, messages)

    def _score(
        self,
        score: Callable[[Datapoints, Messages], Tensor],
        data: Datapoints,
        messages: Sequence[Message],
    ) -> NDArray[np.float64]:
        vocabulary = self.game.params.vocab_size
        if len(messages) != data.size:
            raise ValueError(f"There are {len(messages)} messages for {data.size} datapoints.")
        if not all(0 < symbol < vocabulary for message in messages for symbol in message):
            raise ValueError(f"A message must hold symbols from 1 to {vocabulary - 1}, and no eos.")
        symbols = pad(messages).to(data.event.device)
        parts = in_batches(
            data, lambda batch, rows: score(batch, from_symbols(symbols[rows].T, vocabulary))
        )
        return torch.cat(parts)[: data.size].double().cpu().numpy() if parts else np.zeros(0)


def load_agents(params: Params | Mapping[str, Any], trial: Trial) -> TrainedAgents:
    """The agents with their best weights, from the two arguments of a `measure` function."""
    if not isinstance(params, Params):
        params = Params(**params)
    splits = load_splits(params, trial)
    game = Game(params, splits.relations)
    _load_weights(game, trial.dir / WEIGHTS)
    keep_freed_memory()
    return TrainedAgents(game.to(trial.device).eval(), splits)


def _load_weights(game: Game, path: Path) -> None:
    fix = "Restore the file from a copy, or raise `version` to train the sweep afresh."
    if not path.is_file():
        raise InputError(f"{path}: the best weights are missing. {fix}")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch writes checksums, but does not check them
                raise zipfile.BadZipFile
        weights = torch.load(path, weights_only=True)
    except Exception as error:  # Damage can surface as almost any kind.
        raise InputError(f"{path}: the best weights are damaged. {fix}") from error
    try:
        game.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"{path}: these are the weights of another model. {fix}") from error
