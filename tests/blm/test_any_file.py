"""Properties of the readers of matrices, lexicons, rules and a trial's own files."""

import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from blm.generation.data_file import bundled
from blm.generation.generator import generate
from blm.generation.lexicon import Lexicon
from blm.generation.rules import agreement_rules, load_rules
from blm.matrices import Matrix
from blm.matrix_file import read_matrices, write_matrices
from blm.report.rates import read_rates
from sweep.study import InputError
from tests.saving import WORDS, damaged, saved_table, saved_text

REFUSALS = InputError, analysis.InputError
SENTENCES = st.builds("{}{} {}".format, WORDS, st.sampled_from(["", *",;|\"'"]), WORDS)
LEXICON = """\
conjunction: e
articles: {f: [la, le]}
elision: {before: aeiou, words: {la: l'}}
contractions: {di la: della, di l': dell', di le: delle}
clauses:
  main:
    order: [subject, first, second, third, verb]
items:
  - subject: <lettera>
    first: di <città>
    second: di <isola>
    third: per <città>
    verb: [arriva, arrivano]
nouns:
  f: {lettera: lettere, isola: isole, città: città}
"""
SMALL = Lexicon.model_validate(yaml.safe_load(LEXICON))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "mine"


@st.composite
def matrices(draw):
    context = tuple(draw(st.lists(SENTENCES, min_size=7, max_size=7)))
    answers = tuple(draw(st.lists(SENTENCES, min_size=2, max_size=4, unique=True)))
    labels = tuple(draw(WORDS) for _ in answers)
    correct = draw(st.integers(0, len(answers) - 1))
    return Matrix(context, answers, labels, correct, draw(st.none() | WORDS), item=draw(WORDS))


@settings(max_examples=40)
@given(
    st.lists(matrices(), min_size=1, max_size=2),
    st.sampled_from([("False", "True"), ("FAUX", "VRAI"), ("0", "1")]),
    st.data(),
)
def test_matrices_read_the_same_however_they_were_saved(path, expected, truths, data):
    parts = ["Answer", "Answer_value", "Answer_label"]
    header = ["Clause", "Item", *(f"Sent_{n}" for n in range(1, 8))]
    header += [f"{part}_{n}" for n in range(1, 5) for part in parts]
    rows = []
    for m in expected:
        row = [m.clause or "", m.item, *m.context]
        for at, answer in enumerate(m.answers):
            row += [answer, truths[at == m.correct], m.labels[at]]
        rows.append(row + [""] * (len(header) - len(row)))
    path.write_bytes(data.draw(saved_table(header, rows)))
    assert read_matrices(path) == expected
    write_matrices(expected, path)
    assert read_matrices(path) == expected


@settings(max_examples=150)
@given(st.data())
def test_damage_to_a_row_of_matrices_is_refused_or_stays_in_that_row(path, data):
    first = Matrix(tuple("abcdefg"), ("é", "i, j"), ("k", "True"), correct=1, item="x")
    whole = [first, replace(first, correct=0, item="y"), replace(first, item="z")]
    write_matrices(whole, path)
    path.write_bytes(data.draw(damaged(path.read_bytes())))
    try:
        found = read_matrices(path)
    except REFUSALS as error:
        assert str(error).startswith(str(path))  # noqa: PT017
    else:
        # A damaged heading may cost an optional column, and a stray byte may change the encoding.
        assert sum(matrix.context != first.context for matrix in found) <= 1
        assert [matrix.correct for matrix in found] == [1, 0, 1][: len(found)]


def styles(value):
    """The ways in which programs write YAML."""
    return st.one_of(
        st.just(json.dumps(value, ensure_ascii=False, indent="\t")),
        st.builds(
            yaml.safe_dump,
            st.just(value),
            allow_unicode=st.booleans(),
            default_flow_style=st.sampled_from([True, False, None]),
            default_style=st.sampled_from([None, "'", '"']),
            explicit_start=st.booleans(),
        ),
    )


@settings(max_examples=30)
@given(WORDS | st.sampled_from(["no", "on", "null", "1e3"]), st.data())
def test_a_lexicon_reads_the_same_however_it_was_saved(path, verb, data):
    lexicon = yaml.safe_load(LEXICON)
    lexicon["items"][0]["verb"] = ["arriva", verb]
    path.write_bytes(data.draw(styles(lexicon).flatmap(saved_text)))
    assert generate(str(path))[0].answer == f"Le lettere delle città dell'isola {verb}."


@settings(max_examples=30)
@given(st.integers(1, 4), st.permutations(["singular", "plural"]), st.data())
def test_rules_read_the_same_however_they_were_saved(path, every, cycle, data):
    noun = {"rule": "règle", "every": every, "cycles": [cycle]}
    rules = dict.fromkeys(["subject", "first", "second"], noun)  # YAML writes these as aliases
    path.write_bytes(data.draw(styles(rules).flatmap(saved_text)))
    expected = [(cycle[at // every % 2][0],) * 3 for at in range(8)]
    assert load_rules(str(path)).sequences() == [tuple(expected)]


@pytest.mark.parametrize("kind", ["lexicon", "rules"])
@settings(max_examples=100)
@given(data=st.data())
def test_damaged_yaml_is_refused_by_name_or_still_gives_whole_matrices(path, kind, data):
    content = LEXICON.encode() if kind == "lexicon" else bundled("rules")["agreement"].read_bytes()
    path.write_bytes(data.draw(damaged(content)))
    try:
        found = generate(**{"lexicon": SMALL, "rules": agreement_rules(), kind: str(path)})
    except REFUSALS as error:
        assert str(error).startswith(str(path))  # noqa: PT017
    else:
        assert {(len(m.context), len(set(m.answers))) for m in found} == {(7, 6)}


@given(damaged(json.dumps([{"accuracy": 0.25, "error_R1": 0.75}] * 2).encode()))
def test_damaged_rates_are_left_out_or_are_numbers(path, content):
    path.write_bytes(content)
    rates = read_rates(path)
    assert rates is None or ("accuracy" in rates and (rates.dtypes == "float64").all())
