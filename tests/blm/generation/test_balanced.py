import random
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from sklearn.ensemble import RandomForestRegressor

from blm.audit.baselines import baselines
from blm.audit.space import word_counts
from blm.generation.balanced import balance
from blm.generation.generator import generate
from blm.generation.variants import make_variant
from blm.matrices import distinct_sentences
from sweep.study import InputError


@pytest.fixture(params=["french", "released"])
def basic(request):
    return request.getfixturevalue(request.param)


def test_the_six_answers_are_all_correct_somewhere_in_the_same_item(basic):
    correct = defaultdict(set)
    for matrix in basic:
        correct[matrix.clause, matrix.item].add(matrix.answer)
    for before, after in zip(basic, balance(basic, 0), strict=True):
        assert (after.context, after.answer) == (before.context, before.answer)
        assert len(set(after.answers) & correct[before.clause, before.item]) == 6


@pytest.mark.parametrize("variant", ["basic", "varied-shuffled"])
def test_every_blind_solver_is_within_5_points_of_chance(basic, variant):
    matrices = make_variant(balance(basic, 1), variant, 1)
    sentences = distinct_sentences(matrices)
    table = word_counts(sentences) @ np.random.default_rng(0).normal(size=(256, 64))
    scores = baselines(matrices, {text: at for at, text in enumerate(sentences)}, table)
    blind = [score for name, score in scores.items() if name.startswith("blind_")]
    assert blind == pytest.approx([1 / 6] * 7, abs=0.05)


@pytest.mark.parametrize("unit", ["item", "context"])
def test_a_stock_forest_learns_from_released_answers_and_not_from_balanced_ones(basic, unit):
    def features(matrices):
        return [
            sorted(Levenshtein.distance(answer, other) for other in m.answers)
            for m in matrices
            for answer in m.answers
        ]

    def accuracy(matrices):
        units = sorted({getattr(m, unit) for m in matrices})
        held_out = set(random.Random(0).sample(units, len(units) // 3))
        train = [m for m in matrices if getattr(m, unit) not in held_out]
        test = [m for m in matrices if getattr(m, unit) in held_out]
        forest = RandomForestRegressor(10, random_state=0)
        forest.fit(features(train), [at == m.correct for m in train for at in range(6)])
        scores = forest.predict(features(test)).reshape(-1, 6)
        return np.mean(scores.argmax(1) == [m.correct for m in test])

    assert accuracy(basic) > 0.8
    assert accuracy(balance(basic, 0)) == pytest.approx(1 / 6, abs=0.05)


def test_a_label_names_the_rules_that_its_answer_breaks():
    matrices = generate("english", clauses=["main"])[:24]
    firsts = [balance(matrices, seed)[0] for seed in range(20)]
    labels = {pair for m in firsts for pair in zip(m.answers, m.labels, strict=True)}
    assert len(labels) == 12
    assert labels > {
        ("The letters to the managers of the factory arrive tomorrow.", "True"),
        ("The letter to the managers of the factory arrives tomorrow.", "R1"),
        ("The letters to the managers arrive tomorrow.", "R2"),
        ("The letters to the manager of the factory arrive tomorrow.", "R3"),
        ("The letters to the managers of the factories arrive tomorrow.", "R4"),
        ("The letter to the manager arrives tomorrow.", "R1+R2+R3"),
    }


def test_fewer_final_forms_give_fewer_answers_and_no_imbalance(french):
    balanced = balance([m for m in french if m.sequence.endswith("-")], 0)
    assert {len(matrix.answers) for matrix in balanced} == {4}
    assert baselines(balanced)["blind_edit_distance"] == pytest.approx(1 / 4, abs=0.05)


def test_a_form_that_is_often_correct_is_as_often_offered(french):
    # Of an item's 36 matrices, 8 end in `pp-`, 8 in `ss-`, and 2 in each of ten other forms.
    skewed = french + 3 * [m for m in french if m.sequence.endswith(("pp-", "ss-"))]
    balanced = balance(skewed, 0)
    form = {m.answer: m.sequence[-3:] for m in french}
    offered = Counter(form[answer] for m in balanced for answer in m.answers)
    correct = Counter(form[m.answer] for m in balanced)
    assert {len(m.answers) for m in balanced} == {4}
    assert [correct[f] / offered[f] for f in offered] == pytest.approx([1 / 4] * 12, abs=0.03)


def test_balancing_is_refused_where_it_cannot_be_done(french):
    with pytest.raises(InputError, match="lexical item and sequence"):
        balance(make_variant(french, "varied", 0), 0)
    with pytest.raises(InputError, match="cannot be balanced"):
        balance(french[:1], 0)
    with pytest.raises(InputError, match="its own name in the column Item"):
        balance([replace(matrix, item="one") for matrix in french], 0)
