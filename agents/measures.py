"""A trial's results, computed from its best weights. docs/measures.md defines each."""

import itertools
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from agents import language
from agents.data.datapoints import Datapoints
from agents.data.events import ROLES, entity_ranks
from agents.data.out_of_distribution import out_of_distribution
from agents.data.prepared import read_events
from agents.message_file import MESSAGES, Utterance, write_utterances
from agents.model.messages import Message
from agents.params import Params
from agents.structure import Agents, Results, measure_structure
from agents.trained import load_agents
from sweep.study import Trial


def measure_agents(params: Params, trial: Trial) -> Results:
    agents = load_agents(params, trial)
    splits = agents.splits
    test, shifted = splits.test, out_of_distribution(splits.test)
    messages = agents.speak(test)
    losses = agents.feature_loss(test, messages).tolist()
    shifted_losses = agents.feature_loss(shifted, agents.speak(shifted)).tolist()
    ranks = entity_ranks(read_events(trial.prepared, params.corpus))
    events = [splits.test_events[number] for number in test.event.tolist()]
    rows = zip(events, test.hidden.T.tolist(), messages, losses, strict=True)
    write_utterances(trial.dir / MESSAGES, [Utterance.about(*row, ranks) for row in rows])
    return {
        **measure_usage(agents.speak(splits.validation), splits.validation),
        "loss_iid": fmean(losses),
        **_by_hidden("loss_iid", fmean, losses, test),
        **_by_hidden("loss_ood", fmean, shifted_losses, shifted),
        **measure_structure(agents, test),
        **measure_phrases(agents, splits.train, test),
        "vocabulary_used": language.vocabulary_used(messages),
    }


def measure_usage(messages: Sequence[Message], data: Datapoints) -> Results:
    lengths = list(map(len, messages))
    return {
        "message_length": fmean(lengths),
        **_by_hidden("message_length", fmean, lengths, data),
        **_by_hidden("entropy", language.message_entropy, messages, data),
    }


def measure_phrases(agents: Agents, train: Datapoints, test: Datapoints) -> Results:
    """The measures on D1, where a message's meaning is one role and its entity's features."""
    train_phrases, train_roles, _ = _phrases(agents, train)
    phrases, roles, entities = _phrases(agents, test)
    meanings = [(role, *entity) for role, entity in zip(roles, entities, strict=True)]
    return {
        "role_prediction_error": language.role_prediction_error(
            train_phrases, train_roles, phrases, roles
        ),
        "empty_phrases": phrases.count(()) / len(phrases),
        "topographic_similarity": language.topographic_similarity(phrases, meanings),
        "positional_disentanglement": language.positional_disentanglement(phrases, meanings),
        "bag_of_symbols_disentanglement": language.bag_of_symbols_disentanglement(
            phrases, meanings
        ),
    }


def _phrases(agents: Agents, data: Datapoints) -> tuple[list[Message], list[int], list[list[int]]]:
    """The message, the hidden role and its entity, for each datapoint of D1."""
    d1 = data.with_hidden(1)
    place, role = d1.hidden.T.nonzero(as_tuple=True)
    return agents.speak(d1), role.tolist(), d1.features[role, :, place].tolist()


def _by_hidden(
    name: str,
    statistic: Callable[[list[Any]], float | None],
    values: Sequence[Any],
    data: Datapoints,
) -> Results:
    """The statistic on D1, D2 and D3, or None where there is no such datapoint."""
    results: Results = {}
    for count in range(1, len(ROLES) + 1):
        group = list(itertools.compress(values, (data.hidden.sum(0) == count).tolist()))
        results[f"{name}_{count}"] = statistic(group) if group else None
    return results
