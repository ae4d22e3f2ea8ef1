"""Events, which every corpus consists of, and their split into three parts."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sweep.study import InputError

ROLES = ("AGENT", "PATIENT", "MISC")
FEATURES = 18
VALUES = 4
NOT_APPLICABLE = 0

Entity = tuple[int, ...]
"""18 features, each `NOT_APPLICABLE` or a rating from 1 to 3."""


class Event(NamedTuple):
    """A relation and, for each role, its entity or None."""

    name: str
    relation: str
    entities: tuple[Entity | None, ...]


def entity_ranks(events: Sequence[Event]) -> dict[Entity, int]:
    """The paper's names for entities: 1 is the most frequent."""
    counts = Counter(entity for event in events for entity in event.entities if entity)
    return {entity: rank for rank, (entity, _) in enumerate(counts.most_common(), start=1)}


def split_events(
    events: Sequence[Event], shares: tuple[float, float, float], seed: int
) -> tuple[list[Event], list[Event], list[Event]]:
    """The training, validation and test events."""
    # Python promises the same `random()` stream in every version, but not the same `shuffle()`.
    stream = random.Random(seed)
    shuffled = sorted(events, key=lambda _: stream.random())
    first, second = (round(len(events) * sum(shares[:n])) for n in (1, 2))
    parts = shuffled[:first], shuffled[first:second], shuffled[second:]
    for name, part in zip(("training", "validation", "test"), parts, strict=True):
        if not part:
            raise InputError(
                f"split {list(shares)} leaves the {name} part empty, as the corpus has only "
                f"{len(events)} events. Give that part a larger share, or use a larger corpus."
            )
    return parts
