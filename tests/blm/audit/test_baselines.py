import numpy as np
import pytest

from blm.audit.baselines import baselines
from blm.audit.overlap import overlap
from blm.audit.ties import accuracy, shares
from blm.matrices import Matrix


def matrix(answers, correct, context="abcdefg"):
    return Matrix(tuple(context), tuple(answers), ("label",) * len(answers), correct)


def test_ties_are_shared_whatever_their_position():
    assert accuracy([[3, 3, 1], [0, 0, 0], [1, 2, 0]], [0, 0, 0]) == pytest.approx(
        (1 / 2 + 1 / 3) / 3
    )
    assert shares([[1.0, 1.0 + 1e-7, 0.999]]).tolist() == [[0.5, 0.5, 0]]


def test_a_diverged_model_scores_chance_and_padding_never_wins():
    assert shares([[np.nan, np.nan, -np.inf], [np.nan, -9, -np.inf]]).tolist() == [
        [0.5, 0.5, 0],
        [0, 1, 0],
    ]


def test_text_solvers_on_two_matrices_worked_by_hand():
    # Edits to the others: 1 + 2, 1 + 3 and 2 + 3 in the first, and a tie in the second.
    scores = baselines([matrix(["cat", "bat", "catch"], 0), matrix(["x", "yy"], 1)])
    expected = {
        "chance": (1 / 3 + 1 / 2) / 2,
        "blind_first": 1 / 2,
        "blind_shortest": (1 / 2 + 0) / 2,
        "blind_longest": 1 / 2,
        "blind_edit_distance": (1 + 1 / 2) / 2,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert "blind_mean_vector" not in scores


def test_vector_solvers_on_a_line():
    # Sentence n lies at n. The analogy is 9 + 5 - 4 = 10, and the answers' means are 6 and 4.
    rows, table = {str(n): n for n in range(11)}, np.arange(11.0)[:, None]
    matrices = [matrix(["1", "7", "10"], 2, "0000459"), matrix(["2", "6"], 1, "0000459")]
    scores = baselines(matrices, rows, table)
    assert (scores["analogy_vectors"], scores["blind_mean_vector"]) == (1, (0 + 1 / 2) / 2)


def test_the_trained_solvers_find_a_telltale_word_and_not_noise():
    rng = np.random.default_rng(0)
    names = [f"w{n:04}" for n in range(1200)]
    rows, noise = {name: at for at, name in enumerate(names)}, rng.normal(size=(1200, 300))
    plain = [matrix(names[at : at + 4], rng.integers(4), names[:7]) for at in range(0, 1200, 4)]
    assert baselines(plain, rows, noise)["blind_trained_vectors"] < 0.33
    noise[[rows[m.answer] for m in plain], 0] += 10
    assert baselines(plain, rows, noise)["blind_trained_vectors"] > 0.95
    marked = [
        matrix([f"{a} {'oui' if a == m.answer else 'non'}" for a in m.answers], m.correct)
        for m in plain
    ]
    assert baselines(marked)["blind_trained_words"] > 0.95


def test_solvers_learn_from_a_given_training_set_and_not_from_the_test():
    def marked(right, wrong):
        return [matrix([f"{right} {n}", f"{wrong} {n}"], 0) for n in range(20)]

    assert baselines(marked("oui", "non"))["blind_trained_words"] == 1
    scores = baselines(marked("oui", "non"), train=marked("non", "oui"))
    assert (scores["blind_trained_words"], scores["blind_least_seen"]) == (0, 1)


def test_a_single_item_still_trains_the_solver(french):
    assert baselines(french[:24])["blind_trained_words"] > 0.8


def test_the_released_answers_give_themselves_away(released):
    scores = baselines(released)
    assert scores["blind_edit_distance"] == 1
    assert scores["blind_trained_words"] > 0.99


def test_overlap_counts_what_training_has_shown():
    train = [matrix("xy", 0, "abcdefg")]
    test = [matrix("xz", 0, "abcdefg"), matrix("yz", 0, "abcdefh"), matrix("az", 0, "gfedcba")]
    assert overlap(train, test) == pytest.approx(
        {"overlap_answers": 2 / 3, "overlap_sentences": 9 / 11, "overlap_contexts": 1 / 3}
    )


def test_the_first_answer_ties_with_its_copies():
    for correct, share in enumerate([1 / 2, 0, 1 / 2]):
        assert baselines([matrix("xyx", correct)])["blind_first"] == share
