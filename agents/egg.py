"""The game under the contract of EGG, which is imported only once it is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from agents.data import corpus
from agents.data.datapoints import Datapoints, make_splits, shuffled_batches
from agents.data.events import FEATURES, ROLES
from agents.evaluation import BATCH
from agents.model.game import Game
from agents.params import Params
from agents.trained import TrainedAgents

__all__ = ["EggGame", "to_interaction"]

_UNSEEN = -1
_COLUMNS = (1, len(ROLES) * FEATURES, len(ROLES), len(ROLES))  # of sender_input


class Batch(NamedTuple):
    """Datapoints as EGG lays them out, with the batch first."""

    sender_input: Tensor  # [batch, 61]: the relation, 3 × 18 features, 3 present and 3 hidden
    labels: Tensor  # [batch, roles, features]
    receiver_input: Tensor  # [batch, 55]: the relation, and the features that the listener sees
    aux_input: dict[str, Tensor]


@dataclass(frozen=True)
class Batches:
    """What a Trainer takes as data. Each pass over it is an epoch."""

    data: Datapoints
    size: int
    shuffled: bool

    def __iter__(self) -> Iterator[Batch]:
        if self.shuffled:
            return map(_as_batch, shuffled_batches(self.data, self.size))
        parts = torch.split(torch.arange(self.data.size), self.size)
        return (_as_batch(self.data.select(part)) for part in parts)

    def __len__(self) -> int:
        whole, rest = divmod(self.data.size, self.size)
        return max(whole, 1) if self.shuffled else whole + bool(rest)


class EggGame(nn.Module):
    """The agents and corpus that `params` describes, for `egg.core.Trainer`."""

    def __init__(self, params: Params) -> None:
        super().__init__()
        _interaction_type()  # so that a missing EGG is noticed before any work
        events = corpus.read(corpus.settle(params.corpus))
        self.splits = splits = make_splits(events, params.split, params.split_seed)
        self.game = Game(params, splits.relations)
        self.train_data = Batches(splits.train, params.batch_size, shuffled=True)
        self.validation_data = Batches(splits.validation, params.batch_size, shuffled=False)
        self.test_data = Batches(splits.test, params.batch_size, shuffled=False)

    @property
    def sender(self) -> nn.Module:
        return self.game.speaker

    @property
    def receiver(self) -> nn.Module:
        return self.game.listener

    def forward(
        self,
        sender_input: Tensor,
        labels: Tensor | None = None,
        receiver_input: Tensor | None = None,
        aux_input: dict[str, Tensor] | None = None,
    ) -> tuple[Tensor, Any]:
        """The mean objective, and an `Interaction`. The middle two follow from `sender_input`."""
        return _play(self.game, sender_input, aux_input or {})


@torch.no_grad()
def to_interaction(agents: TrainedAgents | EggGame, data: Datapoints) -> Any:
    """The greedy messages about `data`, as an `egg.core.Interaction` on the CPU."""
    game, was_training = agents.game, agents.game.training
    batches = Batches(data.to(str(next(game.parameters()).device)), BATCH, shuffled=False)
    game.eval()
    try:
        parts = [_play(game, batch.sender_input, batch.aux_input)[1] for batch in batches]
    finally:
        game.train(was_training)
    return _interaction_type().from_iterable(parts).to("cpu")


def _play(game: Game, sender_input: Tensor, aux_input: dict[str, Tensor]) -> tuple[Tensor, Any]:
    data = _as_datapoints(sender_input)
    messages, feature_loss, objective, prediction = game(data)
    guesses = prediction.features.argmax(0)
    right = (guesses == data.features).float().mean(1)
    length = messages.visible.sum(0)  # EGG counts the eos
    interaction = _interaction_type()(
        **_as_batch(data)._asdict() | {"aux_input": aux_input},
        message=messages.symbols.T,
        receiver_output=guesses.movedim(-1, 0),
        message_length=length,
        aux={
            "acc": (right * data.hidden).sum(0) / data.hidden.sum(0),
            "feature_loss": feature_loss.detach(),
            "length": length.float(),
        },
    )
    return objective.mean(), interaction


def _as_batch(data: Datapoints) -> Batch:
    relation = data.relation[None]
    seen = data.features.masked_fill((data.hidden | ~data.present)[:, None], _UNSEEN)
    return Batch(
        torch.cat([relation, *data.features, data.present, data.hidden]).T,
        data.features.movedim(-1, 0),
        torch.cat([relation, *seen]).T,
        {"event": data.event},
    )


def _as_datapoints(sender_input: Tensor) -> Datapoints:
    relation, features, present, hidden = torch.split(sender_input.T.contiguous(), list(_COLUMNS))
    features = features.view(len(ROLES), FEATURES, -1)
    unknown_event = torch.zeros_like(relation[0])  # which the agents never see
    return Datapoints(unknown_event, relation[0], features, present.bool(), hidden.bool())


def _interaction_type() -> Any:
    try:
        from egg.core import Interaction
    except ModuleNotFoundError as error:
        if error.name not in ("egg", "egg.core"):
            raise
        raise ModuleNotFoundError(
            "This needs EGG. Install it from its own repository, "
            "https://github.com/facebookresearch/EGG, and not from PyPI, where `egg` is unrelated.",
            name="egg",
        ) from None
    return Interaction
