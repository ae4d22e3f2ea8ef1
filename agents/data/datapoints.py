"""Datapoints as tensors. The batch is the last dimension, as everywhere in the model."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from agents.data.events import FEATURES, NOT_APPLICABLE, ROLES, Event, split_events


class Datapoints(NamedTuple):
    """Events, each with some of its entities hidden from the listener."""

    event: Tensor  # [batch], the event's place in its part of the corpus
    relation: Tensor  # [batch]
    features: Tensor  # [roles, features, batch]
    present: Tensor  # [roles, batch], bool
    hidden: Tensor  # [roles, batch], bool

    @property
    def size(self) -> int:
        return len(self.event)

    def select(self, indices: Tensor) -> "Datapoints":
        return Datapoints(*(column[..., indices] for column in self))

    def with_hidden(self, count: int) -> "Datapoints":
        """D1, D2 or D3."""
        return self.select(self.hidden.sum(0) == count)

    def to(self, device: str) -> "Datapoints":
        return Datapoints(*(column.to(device) for column in self))


@dataclass(frozen=True)
class Splits:
    """A corpus, ready for a trial."""

    train: Datapoints
    validation: Datapoints
    test: Datapoints
    test_events: list[Event]
    relations: int


def make_splits(
    events: Sequence[Event], shares: tuple[float, float, float], seed: int, device: str = "cpu"
) -> Splits:
    relations = {name: n for n, name in enumerate(sorted({event.relation for event in events}))}
    parts = split_events(events, shares, seed)
    train, validation, test = (make_datapoints(part, relations).to(device) for part in parts)
    return Splits(train, validation, test, parts[-1], len(relations))


def make_datapoints(events: Sequence[Event], relations: Mapping[str, int]) -> Datapoints:
    """One datapoint for each non-empty subset of each event's entities."""
    absent = (NOT_APPLICABLE,) * FEATURES
    features = torch.tensor([[entity or absent for entity in e.entities] for e in events])
    present = torch.tensor([[entity is not None for entity in e.entities] for e in events])
    relation = torch.tensor([relations[event.relation] for event in events])
    subsets = torch.tensor(list(itertools.product((False, True), repeat=len(ROLES)))[1:])
    event, subset = (present[:, None] | ~subsets).all(-1).nonzero(as_tuple=True)
    columns = event, relation[event], features[event], present[event], subsets[subset]
    return Datapoints(*(column.movedim(0, -1).contiguous() for column in columns))


def shuffled_batches(data: Datapoints, size: int) -> Iterator[Datapoints]:
    """An epoch of equal batches. The few datapoints left over differ from epoch to epoch."""
    size = min(size, data.size)
    order = torch.randperm(data.size)[: data.size - data.size % size]
    for indices in order.to(data.event.device).view(-1, size):
        yield data.select(indices)
