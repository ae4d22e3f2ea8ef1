"""How sentences are built from phrases: the measures that question the agents about P2."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from agents import language
from agents.data.datapoints import Datapoints
from agents.data.events import ROLES
from agents.language.word_order import Pair, is_transitive, preference, ranking, share_first
from agents.model.messages import Message

Scores = NDArray[np.float64]
Results = dict[str, float | str | None]


class Agents(Protocol):
    """What these measures ask of a speaker and a listener."""

    def speak(self, data: Datapoints) -> list[Message]: ...

    def listener_loss(self, data: Datapoints, messages: Sequence[Message]) -> Scores: ...

    def log_probability(self, data: Datapoints, messages: Sequence[Message]) -> Scores: ...


class Sentences(NamedTuple):
    """P2. Phrase 1 is about the hidden role that comes first in `ROLES`."""

    data: Datapoints
    sent: list[Message]
    m12: list[Message]
    m21: list[Message]

    def scored(self, score: Callable[[Datapoints, Sequence[Message]], Scores]) -> list[Scores]:
        return [score(self.data, messages) for messages in (self.sent, self.m12, self.m21)]


def find_sentences(agents: Agents, data: Datapoints) -> Sentences:
    """The datapoints with two hidden entities, neither of which has an empty phrase."""
    d2 = data.with_hidden(2)
    first = d2.hidden & (d2.hidden.cumsum(0) == 1)
    m1, m2 = (agents.speak(d2._replace(hidden=one)) for one in (first, d2.hidden & ~first))
    both = [n for n in range(d2.size) if m1[n] and m2[n]]
    p2 = d2.select(torch.tensor(both, dtype=torch.long))
    return Sentences(
        p2, agents.speak(p2), [m1[n] + m2[n] for n in both], [m2[n] + m1[n] for n in both]
    )


def measure_structure(agents: Agents, data: Datapoints) -> Results:
    """Concatenability, transitivity and word order, for the listener and for the speaker."""
    p2 = find_sentences(agents, data)
    l_sent, l12, l21 = p2.scored(agents.listener_loss)
    u_sent, u12, u21 = p2.scored(agents.log_probability)
    return {
        "concatenability_listener": language.listener_concatenability(l_sent, l12, l21),
        "concatenability_speaker": language.speaker_concatenability(u_sent, u12, u21),
        "transitivity_listener": language.transitivity(l12, l21),
        "transitivity_speaker": language.transitivity(u12, u21),
        "sentences": p2.data.size,
        **_word_order(listener=_shares(p2.data, l21 - l12), speaker=_shares(p2.data, u12 - u21)),
    }


def _shares(p2: Datapoints, advantage_of_m12: Scores) -> dict[Pair, float | None]:
    hidden = dict(zip(ROLES, p2.hidden.cpu().numpy(), strict=True))
    return {
        (first, second): share_first(advantage_of_m12[hidden[first] & hidden[second]])
        for first, second in itertools.combinations(ROLES, 2)
    }


def _word_order(**shares_by_agent: dict[Pair, float | None]) -> Results:
    results: Results = {}
    preferences = []
    for agent, shares in shares_by_agent.items():
        for (first, second), share in shares.items():
            results[f"{first}_before_{second}_{agent}".lower()] = share
        preferences.append(orders := preference(shares))
        results[f"order_{agent}"] = None if orders is None else ranking(orders)
        results[f"order_transitive_{agent}"] = (
            None if orders is None else int(is_transitive(orders))
        )
    results["order_agreement"] = None if None in preferences else int(len(set(preferences)) == 1)
    return results
