"""The plain measures, on languages whose values are known."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from agents import language
from agents.language.word_order import is_transitive, preference, ranking, share_first

MEANINGS = list(itertools.product(range(4), repeat=3))
POSITIONAL = [tuple(value + 1 for value in meaning) for meaning in MEANINGS]
# Symbol k is said as often as attribute k's value.
COUNTING = [(1,) * a + (2,) * b + (3,) * c for a, b, c in MEANINGS]
OF_MEANINGS = [
    language.topographic_similarity,
    language.positional_disentanglement,
    language.bag_of_symbols_disentanglement,
]


def test_a_symbol_for_each_attribute_is_topographic_and_positional():
    distinct = [(a, b + 4, c + 8) for a, b, c in POSITIONAL]
    assert language.topographic_similarity(distinct, MEANINGS) == pytest.approx(1)
    assert language.positional_disentanglement(POSITIONAL, MEANINGS) == pytest.approx(1)
    # A symbol's count tells as much of each attribute as of any other.
    assert language.bag_of_symbols_disentanglement(POSITIONAL, MEANINGS) == pytest.approx(0)


def test_a_counting_language_is_a_bag_of_symbols_in_any_order():
    stream = random.Random(0)
    scrambled = [stream.sample(message, len(message)) for message in COUNTING]
    assert language.bag_of_symbols_disentanglement(scrambled, MEANINGS) == pytest.approx(1)
    assert language.positional_disentanglement(scrambled, MEANINGS) < 0.15


@pytest.mark.parametrize("measure", OF_MEANINGS)
def test_a_holistic_language_scores_about_zero(measure):
    holistic = random.Random(0).sample(POSITIONAL, len(POSITIONAL))
    assert measure(holistic, MEANINGS) == pytest.approx(0, abs=0.07)


def test_topographic_similarity_ranks_edit_distances():
    # Pairs 01, 02, 12 have edit distances 2 (a shift), 3, 4 and differ in 1, 3, 2 attributes.
    messages, meanings = ["abcd", "bcde", "axyz"], [(0, 0, 0), (1, 0, 0), (1, 1, 1)]
    assert language.topographic_similarity(messages, meanings) == pytest.approx(0.5)


def test_a_sample_of_many_messages_is_fixed_and_close_to_the_whole():
    whole = language.topographic_similarity(COUNTING * 8, MEANINGS * 8)
    sampled = {
        language.topographic_similarity(COUNTING * 8, MEANINGS * 8, at_most=200) for _ in "ab"
    }
    assert len(sampled) == 1
    assert 0 < abs(sampled.pop() - whole) < 0.05


def test_positional_disentanglement_agrees_with_scikit_learns_information():
    stream = random.Random(1)
    messages = [
        (a + stream.randrange(2), 9, b * c)[: stream.choice([2, 3])] for a, b, c in MEANINGS
    ]
    gaps = []
    for part in [m[0] for m in messages], [m[2] if len(m) == 3 else "eos" for m in messages]:
        part = list(map(str, part))
        *_, second, first = sorted(mutual_info_score(part, a) for a in zip(*MEANINGS, strict=True))
        gaps.append((first - second) / entropy(pd.Series(part).value_counts()))
    assert language.positional_disentanglement(messages, MEANINGS) == pytest.approx(np.mean(gaps))


@pytest.mark.parametrize("container", [np.array, torch.tensor, pd.DataFrame, iter])
def test_arrays_tensors_and_tables_are_read_by_their_rows(container):
    assert language.vocabulary_used(container(POSITIONAL)) == 4
    assert language.message_entropy(container(POSITIONAL)) == 6
    found = language.positional_disentanglement(container(POSITIONAL), container(MEANINGS))
    assert found == pytest.approx(1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("measure", OF_MEANINGS)
def test_no_data_gives_none_and_mismatched_data_an_error(measure):
    assert measure([], []) is None
    assert measure([()] * 64, MEANINGS) is None
    assert measure([(5, 5)] * 64, MEANINGS) is None
    with pytest.raises(ValueError, match="63 messages but 64 meanings"):
        measure(POSITIONAL[1:], MEANINGS)
    with pytest.raises(ValueError, match="from 1 to 2 attributes"):
        measure(["a", "b"], [(1,), (1, 2)])


def test_roles_that_only_bigrams_show_are_predicted():
    messages, roles = ["ab", "ba"] * 500, ["subject", "object"] * 500
    assert language.role_prediction_error(messages, roles, messages, roles) < 0.01


def test_empty_messages_leave_the_classifier_with_the_training_frequencies():
    error = language.role_prediction_error([()] * 4, "AAAB", [(), (7,)], "AB")
    assert error == pytest.approx(-(math.log(3 / 4) + math.log(1 / 4)) / 2, abs=1e-4)


@pytest.mark.parametrize(("known", "asked"), [("AA", "A"), ("AB", "C"), ("AB", "")])
def test_roles_that_cannot_be_learned_or_tested_give_none(known, asked):
    assert language.role_prediction_error(["x", "y"], known, ["x"] * len(asked), asked) is None


def test_concatenability_takes_the_better_order_and_transitivity_the_gap():
    scores = [1, 2], [4, 9], [6, 3]
    assert language.listener_concatenability(*scores) == -2
    assert language.speaker_concatenability(*scores) == 6
    assert language.transitivity(*scores[1:]) == 4


def test_an_order_wins_by_how_often_and_not_by_how_much():
    assert share_first(np.array([0.1, 0.1, 1e-6, -50])) == 2.5 / 4


def test_the_papers_example_of_a_preference_is_not_transitive():
    orders = preference({("A", "P"): 0.51, ("A", "M"): 0.1, ("P", "M"): 1})
    assert orders == {("A", "P"), ("P", "M"), ("M", "A")}
    assert (is_transitive(orders), ranking(orders)) == (False, "cyclic")


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor, pd.Series])
def test_scores_may_come_in_any_container(kind):
    sent, m12, m21 = kind([1.0, 2.0]), kind([4.0, 9.0]), kind([6.0, 3.0])
    assert language.transitivity(m12, m21) == (2 + 6) / 2
    assert language.listener_concatenability(sent, m12, m21) == (-3 - 1) / 2
    assert language.speaker_concatenability(sent, m12, m21) == (5 + 7) / 2


@pytest.mark.parametrize("other", [[1.0], [[1.0], [2.0]]])
def test_scores_of_another_shape_are_refused(other):
    with pytest.raises(ValueError, match="one score per sentence"):
        language.transitivity([1.0, 2.0], other)


def test_missing_attributes_are_one_category():
    meanings = pd.DataFrame(itertools.product([1, math.nan], repeat=2))
    assert language.topographic_similarity(["ax", "ay", "bx", "by"], meanings) == 1


@pytest.mark.parametrize("messages", [["12 7"], [[1], math.nan], pd.DataFrame([[1, None], [1, 2]])])
def test_padding_and_unsplit_symbols_are_refused(messages):
    with pytest.raises(ValueError, match=r"str\.split|padding"):
        language.vocabulary_used(messages)
