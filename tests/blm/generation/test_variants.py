from dataclasses import replace

import pytest

from blm.generation.balanced import balance
from blm.generation.variants import make_variant
from blm.matrices import distinct_sentences
from sweep.study import InputError


def forms(basic):
    """Each context sentence's clause and form."""
    return {
        text: (m.clause, form)
        for m in basic
        for text, form in zip(m.context, m.sequence.split(), strict=False)
    }


def test_shuffling_changes_only_the_order_of_the_context(french):
    shuffled = make_variant(french, "shuffled", 0)
    for before, after in zip(french, shuffled, strict=True):
        assert sorted(after.context) == sorted(before.context)
        assert replace(after, context=before.context) == before
    assert (
        len({tuple(map(a.context.index, b.context)) for a, b in zip(french, shuffled, strict=True)})
        > 2000
    )


def test_variation_keeps_each_form_and_label_and_takes_each_sentence_from_another_item(french):
    form = forms(french)
    item = {text: m.item for m in french for text in m.context + m.answers}
    known = {(m.sequence, *pair) for m in french for pair in zip(m.labels, m.answers, strict=True)}
    for before, after in zip(french, make_variant(french, "varied", 0), strict=True):
        assert [form[text] for text in after.context] == [form[text] for text in before.context]
        assert form[after.answer] == form[before.answer]
        assert {
            (after.sequence, *pair) for pair in zip(after.labels, after.answers, strict=True)
        } <= known
        assert len({item[text] for text in after.context}) == 7
        assert len({item[text] for text in after.answers}) == 6
        assert after.item is None


def test_variation_keeps_the_forms_of_balanced_answers_and_of_shuffled_contexts(french):
    form = forms(french)
    source = make_variant(balance(french, 0), "shuffled", 0)
    for before, after in zip(source, make_variant(source, "varied", 0), strict=True):
        assert [*map(form.get, after.context + after.answers)] == [
            *map(form.get, before.context + before.answers)
        ]


def test_the_two_combine(french):
    form = forms(french)
    varied = make_variant(french, "varied", 3)
    both = make_variant(french, "varied-shuffled", 3)
    assert [sorted(m.context) for m in both] == [sorted(m.context) for m in varied]
    assert len({form[m.context[-1]] for m in both if m.sequence == both[0].sequence}) == 3 * 7


def test_the_parts_of_a_split_by_item_share_no_sentence(released):
    train = make_variant([m for m in released if int(m.item) >= 3], "varied", 0)
    test = make_variant([m for m in released if int(m.item) < 3], "varied", 0)
    assert not set(distinct_sentences(train)) & set(distinct_sentences(test))
    assert set(distinct_sentences(train + test)) <= set(distinct_sentences(released))


def test_variation_is_refused_where_it_cannot_be_done(french):
    with pytest.raises(InputError, match="columns Item and Sequence"):
        make_variant([replace(matrix, sequence=None) for matrix in french], "varied", 0)
    with pytest.raises(InputError, match="two lexical items"):
        make_variant(french[:24], "varied", 0)
