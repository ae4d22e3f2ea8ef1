"""Ideal agents with smoothed probabilities, speaking constructed languages."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from agents.data.out_of_distribution import out_of_distribution
from agents.measures import measure_phrases
from agents.structure import find_sentences, measure_structure

SLIP = 1e-6
GAP = math.log((1 - SLIP) / SLIP)


class IdealAgents:
    """Both give 1 − SLIP, shared evenly, to a language's ways to say a meaning, else SLIP."""

    def __init__(self, ways):
        self.ways = ways

    def _ways(self, data):
        rows = zip(data.hidden.T.tolist(), data.features.permute(2, 0, 1).tolist(), strict=True)
        return [
            self.ways({role: tuple(entities[role]) for role in range(3) if hidden[role]})
            for hidden, entities in rows
        ]

    def speak(self, data):
        return [ways[0] for ways in self._ways(data)]

    def listener_loss(self, data, messages):
        pairs = zip(self._ways(data), messages, strict=True)
        return -np.log([1 - SLIP if message in ways else SLIP for ways, message in pairs])

    def log_probability(self, data, messages):
        pairs = zip(self._ways(data), messages, strict=True)
        return np.log([(1 - SLIP) / len(ways) if m in ways else SLIP for ways, m in pairs])


def noun(entity):
    """Six symbols, so that a sentence has twelve."""
    return tuple(1 + int("".join(map(str, entity[at : at + 3])), 4) for at in range(0, 18, 3))


def fixed_order(*order):
    return lambda meaning: [sum((noun(meaning[role]) for role in order if role in meaning), ())]


def case_marking(meaning):
    phrases = [(*noun(entity), 100 + role) for role, entity in meaning.items()]
    return list(dict.fromkeys([sum(phrases, ()), sum(reversed(phrases), ())]))


def holistic(meaning):
    return [tuple(1 + hash((place, *meaning.items())) % 127 for place in range(4))]


def test_a_fixed_order_is_concatenable_and_transitive(splits):
    agents = IdealAgents(fixed_order(2, 0, 1))
    results = measure_structure(agents, splits.test)
    for agent in ("listener", "speaker"):
        assert results[f"concatenability_{agent}"] == 0
        # Order is moot in the few sentences whose two entities are alike.
        assert results[f"transitivity_{agent}"] == pytest.approx(GAP, rel=0.01)
        assert results[f"order_{agent}"] == "MISC AGENT PATIENT"
        assert results[f"order_transitive_{agent}"] == 1
        assert results[f"agent_before_patient_{agent}"] > 0.99
        assert results[f"agent_before_misc_{agent}"] < 0.01
    assert results["order_agreement"] == 1


def test_case_marking_is_concatenable_in_either_order_and_shows_roles(splits):
    agents = IdealAgents(case_marking)
    results = measure_structure(agents, splits.test)
    for agent in ("listener", "speaker"):
        assert results[f"concatenability_{agent}"] == results[f"transitivity_{agent}"] == 0
        assert results[f"agent_before_patient_{agent}"] == 0.5
        assert results[f"order_{agent}"] is None
    assert results["order_agreement"] is None
    phrases = measure_phrases(agents, splits.train, splits.validation)
    assert phrases["role_prediction_error"] < 0.01
    assert phrases["empty_phrases"] == 0


def test_a_phrases_meaning_is_the_hidden_role_and_its_features(splits):
    def spelt_out(meaning):
        [(role, entity)] = meaning.items()
        return [tuple(1 + 4 * place + value for place, value in enumerate((role, *entity)))]

    phrases = measure_phrases(IdealAgents(spelt_out), splits.validation, splits.validation)
    assert phrases["topographic_similarity"] == pytest.approx(1)


def test_a_holistic_language_is_not_concatenable(splits):
    results = measure_structure(IdealAgents(holistic), splits.test)
    assert results["concatenability_listener"] == pytest.approx(-GAP)
    assert results["concatenability_speaker"] == pytest.approx(-GAP)


def test_agents_with_opposite_orders_disagree(splits):
    agents = IdealAgents(fixed_order(0, 1, 2))
    agents.listener_loss = IdealAgents(fixed_order(2, 1, 0)).listener_loss
    results = measure_structure(agents, splits.validation)
    assert results["order_speaker"] == "AGENT PATIENT MISC"
    assert results["order_listener"] == "MISC PATIENT AGENT"
    assert results["order_agreement"] == 0


def test_sentences_with_an_empty_phrase_are_left_out(splits):
    agents = IdealAgents(fixed_order(0, 1))  # It has no word for MISC.
    events = splits.test_events
    p2 = find_sentences(agents, splits.test)
    assert p2.data.size == sum(bool(e.entities[0] and e.entities[1]) for e in events)
    assert {len(message) for message in p2.m21} == {12}
    share = sum(bool(e.entities[2]) for e in events) / sum(
        sum(map(bool, e.entities)) for e in events
    )
    assert measure_phrases(agents, splits.validation, splits.test)["empty_phrases"] == share


@pytest.mark.filterwarnings("error")
def test_a_silent_speaker_has_no_values_rather_than_zeros(splits):
    results = measure_structure(IdealAgents(lambda _: [()]), splits.validation)
    assert results.pop("sentences") == 0
    assert set(results.values()) == {None}


def slots(data):
    """The role, entity and relation of each present entity."""
    role, place = data.present.nonzero(as_tuple=True)
    entities = map(tuple, data.features[role, :, place].tolist())
    return role.tolist(), list(entities), data.relation[place].tolist()


def test_the_out_of_distribution_set_keeps_the_marginals(splits):
    shifted = out_of_distribution(splits.test)
    assert torch.equal(shifted.present, splits.test.present)
    assert torch.equal(shifted.hidden, splits.test.hidden)
    assert Counter(shifted.relation.tolist()) == Counter(splits.test.relation.tolist())
    assert Counter(slots(shifted)[1]) == Counter(slots(splits.test)[1])


def test_the_out_of_distribution_set_breaks_the_dependence(splits):
    def p_values(data):
        role, entities, _ = slots(data)
        both = data.select(data.present[0] & data.present[1])
        pairs = [
            (role, [entity[0] for entity in entities]),
            (both.relation % 4, both.features[0, 0]),
            (both.features[0, 0], both.features[1, 0]),
            (data.relation % 4, data.present.sum(0)),
        ]
        return [chi2_contingency(crosstab(*pair).count).pvalue for pair in pairs]

    features = splits.test.features.clone()
    count = splits.test.present.sum(0)
    features[:, 0] = (count + torch.arange(3)[:, None]) % 4
    bound = splits.test._replace(features=features, relation=count)
    assert max(p_values(bound)) < 1e-50
    assert min(p_values(out_of_distribution(bound))) > 0.01


def test_every_run_gets_the_same_out_of_distribution_set(splits):
    first = out_of_distribution(splits.test)
    torch.manual_seed(1)
    assert all(map(torch.equal, first, out_of_distribution(splits.test)))
