"""A generated corpus with the real one's shape, for machines that do not have the real one.

Each role has a few kinds of entity, some much commoner than others. A relation favours one
kind for each role, and an entity is a noisy copy of its kind. Nobody labelled any of it.
"""

import itertools
import random

from agents.data.events import FEATURES, ROLES, VALUES, Entity, Event

_RELATIONS = 1639
_EVENTS_BY_ROLES = {
    (0,): 500,
    (1,): 1000,
    (2,): 79,
    (0, 1): 2600,
    (0, 2): 100,
    (1, 2): 361,
    (0, 1, 2): 505,
}
_KINDS = 8
_VALUE_WEIGHTS = (0.65, 0.1, 0.05, 0.2)
_FAVOURED = 0.3
_NOISE = (0.0, 0.06, 0.18)  # The share of an entity's features that are drawn afresh.


def generate_events() -> list[Event]:
    """The same 5,145 events on every call."""
    stream = random.Random(0)
    kinds = [[_draw_features(stream) for _ in range(_KINDS)] for _ in ROLES]
    favourites = [[_draw_ranks(stream, _KINDS, 1)[0] for _ in ROLES] for _ in range(_RELATIONS)]
    patterns = [roles for roles, count in _EVENTS_BY_ROLES.items() for _ in range(count)]
    patterns.sort(key=lambda _: stream.random())
    relations = [*range(_RELATIONS), *_draw_ranks(stream, _RELATIONS, len(patterns) - _RELATIONS)]

    def draw_entity(relation: int, role: int) -> Entity:
        favoured = stream.random() < _FAVOURED
        kind = favourites[relation][role] if favoured else _draw_ranks(stream, _KINDS, 1)[0]
        (noise,) = stream.choices(_NOISE)
        pairs = zip(kinds[role][kind], _draw_features(stream), strict=True)
        return tuple(other if stream.random() < noise else usual for usual, other in pairs)

    return [
        Event(
            f"generated-{number}",
            f"relation-{relation}",
            tuple(draw_entity(relation, r) if r in roles else None for r in range(len(ROLES))),
        )
        for number, (relation, roles) in enumerate(zip(relations, patterns, strict=True))
    ]


def _draw_features(stream: random.Random) -> Entity:
    return tuple(stream.choices(range(VALUES), _VALUE_WEIGHTS, k=FEATURES))


def _draw_ranks(stream: random.Random, size: int, count: int) -> list[int]:
    """Numbers below `size`, by Zipf's law."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))
    return stream.choices(range(size), cum_weights=weights, k=count)
