"""Contexts that are not seven sentences long."""

import json
from dataclasses import replace

import numpy as np
import pytest

from blm import study
from blm.audit.baselines import baselines
from blm.generation.balanced import balance
from blm.generation.variants import make_variant
from blm.matrices import Matrix
from blm.matrix_file import read_matrices, write_matrices
from blm.params import Params
from sweep.study import InputError
from tests.blm.test_study import results_of, trial_for


def cut(matrices, length):
    """The last sentences of contexts whose pattern has run through once before."""
    return [replace(m, context=(*m.context, m.answer, *m.context)[-length:]) for m in matrices]


@pytest.mark.parametrize("length", [1, 5, 12])
def test_a_context_is_read_in_the_order_of_its_numbers(tmp_path, length):
    row = {f"Sent_{n}": f"s{n}" for n in range(length, 0, -1)}
    row |= {"Answer_1": "a", "Answer_value_1": "True", "Answer_label_1": "x"}
    row |= {"Answer_2": "b", "Answer_value_2": "False", "Answer_label_2": "y"}
    (tmp_path / "m.csv").write_text(f"{','.join(row)}\n{','.join(row.values())}\n")
    (matrix,) = read_matrices(tmp_path / "m.csv")
    assert matrix.context == tuple(f"s{n + 1}" for n in range(length))


def test_a_numbered_header_over_a_shorter_context_is_refused(tmp_path):
    # Read as seven sentences, this row would have three answers and one correct.
    row = [*"stuvabcd", "True", "False", "False", "False", "True", *"xyz"]
    (tmp_path / "m.csv").write_text(f"{','.join(map(str, range(16)))}\n{','.join(row)}\n")
    with pytest.raises(InputError, match="stands for a context of seven sentences"):
        read_matrices(tmp_path / "m.csv")


def test_the_analogy_takes_the_last_three_sentences_and_is_absent_without_them():
    # Sentence n lies at n, so both analogies give 8.
    rows, table = {str(n): n for n in range(10)}, np.arange(10.0)[:, None]
    three, nine, two = (
        Matrix(tuple(c), tuple("789"), tuple("xyz"), 1) for c in ["145", "000000237", "44"]
    )
    assert baselines([three, nine], rows, table)["analogy_vectors"] == 1
    assert not [name for name in baselines([three, two], rows, table) if "analogy" in name]


def test_mixed_lengths_are_audited_but_neither_joined_nor_trained_on(blm_command, french, tmp_path):
    write_matrices(cut(french[:8], 2), "two.csv")
    write_matrices(french[:8], "seven.csv")
    assert (
        json.loads(blm_command("audit", "two.csv", "seven.csv", "--json").stdout)["context"] == 4.5
    )
    assert "The analogy needs 3 sentences" in blm_command("audit", "two.csv").stdout
    sources, message = (
        ["--from", "two.csv", "--from", "seven.csv"],
        "2 in two.csv and 7 in seven.csv",
    )
    assert message in blm_command("generate", *sources, "--out", "m.csv", code=2).stderr
    with pytest.raises(InputError, match=message):
        study.prepare([Params(data=["two.csv", "seven.csv"])], tmp_path)


def test_balanced_varied_and_shuffled_contexts_keep_their_forms(french):
    form = {matrix.answer: matrix.sequence[-3:] for matrix in french}
    made = make_variant(balance(cut(french[:960], 5), 0), "varied-shuffled", 0)
    for matrix in made:
        *context, answer = matrix.sequence.split()[-6:]
        assert sorted(form[sentence] for sentence in matrix.context) == sorted(context)
        assert form[matrix.answer] == answer


@pytest.mark.parametrize(("length", "model"), [(1, "vib"), (5, "feed-forward"), (9, "vib")])
def test_any_length_trains(french, tiny_encoder, tmp_path, length, model):
    write_matrices(cut(french[:48], length), tmp_path / "m.csv")
    settings = {"model": model, "centre": length > 1, "epochs": 1, "z": 1}
    params = Params(data=str(tmp_path / "m.csv"), encoder=tiny_encoder, **settings)
    results = results_of(params, trial_for(params, tmp_path))
    assert ("accuracy" in results, "analogy_vectors" in results) == (True, length > 2)


def test_centring_may_not_erase_a_context_of_one_sentence(french, tmp_path):
    write_matrices(cut(french[:48], 1), tmp_path / "m.csv")
    with pytest.raises(InputError, match="Set `centre: false`"):
        study.prepare([Params(data=str(tmp_path / "m.csv"))], tmp_path)
