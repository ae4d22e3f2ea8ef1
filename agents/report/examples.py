"""The sentences that the message browser shows of one run."""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from agents.data.events import ROLES
from agents.message_file import Utterance

ENTITIES = 12
PER_ROLE = 4


class Example(NamedTuple):
    """A block of the paper's Table 4: an entity, another of its event, and their messages."""

    relation: str
    role: str
    phrase: str
    other: int
    other_role: str
    other_phrase: str
    sentence: str


def examples_by_entity(utterances: Sequence[Utterance]) -> dict[int, list[Example]]:
    """The entities in most sentences, each with its first few sentences in each role.

    The choice ignores the messages, so runs with one split show the same events.
    """
    sentences = [
        (u, _hidden(u.present, u.entities, u.hidden))
        for u in utterances
        if u.hidden.count(" ") == 1
    ]
    counts = Counter(entity for _, hidden in sentences for _, entity in hidden)
    found: dict[int, dict[str, list[Example]]] = {
        entity: {role: [] for role in ROLES} for entity, _ in sorted(counts.most_common(ENTITIES))
    }
    phrases = {(u.event, u.hidden): u.message for u in utterances if u.hidden in ROLES}
    for sentence, hidden in sentences:
        for (role, entity), (other, other_entity) in (hidden, hidden[::-1]):
            by_role = found.get(entity)
            if by_role and len(by_role[role]) < PER_ROLE:
                by_role[role].append(
                    Example(
                        sentence.relation_name,
                        role,
                        phrases[sentence.event, role],
                        other_entity,
                        other,
                        phrases[sentence.event, other],
                        sentence.message,
                    )
                )
    return {entity: list(itertools.chain(*by_role.values())) for entity, by_role in found.items()}


@functools.lru_cache(maxsize=2**14)
def _hidden(present: str, entities: str, hidden: str) -> tuple[tuple[str, int], ...]:
    """Each hidden role with its entity. Runs with one split share these, hence the cache."""
    ranks = dict(zip(present.split(), map(int, entities.split()), strict=True))
    return tuple((role, ranks[role]) for role in hidden.split())
