import re
import unicodedata
from collections import Counter

import pytest

from blm.generation.data_file import bundled
from blm.generation.generator import generate
from blm.generation.lexicon import load_lexicon
from blm.matrices import distinct_sentences
from sweep.study import InputError


@pytest.fixture
def edited(tmp_path):
    """The path of a copy of a bundled file, with some text replaced once."""

    def edit(name, *changes):
        text = (bundled("lexicons") | bundled("rules"))[name].read_text("utf-8")
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (tmp_path / "own.yaml").write_text(text, "utf-8")
        return str(tmp_path / "own.yaml")

    return edit


def test_the_first_matrix_is_that_of_the_papers_figure_2():
    matrix = generate("english", clauses=["main"])[0]
    assert matrix.context == (
        "The letter to the manager arrives tomorrow.",
        "The letters to the manager arrive tomorrow.",
        "The letter to the managers arrives tomorrow.",
        "The letters to the managers arrive tomorrow.",
        "The letter to the manager of the factory arrives tomorrow.",
        "The letters to the manager of the factory arrive tomorrow.",
        "The letter to the managers of the factory arrives tomorrow.",
    )
    assert dict(zip(matrix.labels, matrix.answers, strict=True)) == {
        "True": "The letters to the managers of the factory arrive tomorrow.",
        "coordination": "The letters to the managers and the factory arrive tomorrow.",
        "mis_num": "The letters to the managers of the factory by the river arrive tomorrow.",
        "agreement_error": "The letters to the managers of the factory arrives tomorrow.",
        "N1_alter": "The letter to the managers of the factory arrive tomorrow.",
        "N2_alter": "The letters to the manager of the factory arrive tomorrow.",
    }
    assert matrix.labels[matrix.correct] == "True"


def test_french_fills_24_sequences_in_3_clauses_with_40_items(french):
    assert len({(m.clause, m.item, m.sequence) for m in french}) == len(french) == 3 * 40 * 24
    assert len({m.context for m in french}) == len(french)
    assert {len(set(m.answers)) for m in french} == {6}
    assert min(Counter(m.correct for m in french).values()) > len(french) / 7


@pytest.mark.parametrize(
    "sentence",
    [
        "La lettre au directeur de l'usine arrive demain .",
        "Les lettres aux directeurs des usines dont la secrétaire parlait arrivent demain .",
        "L'historien raconte que l'hommage au héros de la bataille émeut le public .",
        "Le discours du candidat à l'élection dure deux heures .",
        "La fleur dans le vase du salon de l'hôtel sent très bon .",
        "Le nid dans la haie du verger résiste au vent .",
        "Les lampes près des fenêtres du bureau éclairent mal .",
        "Le cheval et les prés broutent en silence .",
    ],
)
def test_french_elides_and_contracts(french, sentence):
    assert sentence in distinct_sentences(french)


def test_no_french_sentence_misses_an_elision_or_a_contraction(french):
    wrong = re.compile(
        r"\b(de|à) les? |\b(le|la|de|que|du|au) ([aeiouéèêâîô]|h(?!aie|ameau|angar|éros))|' |  ",
        re.IGNORECASE,
    )
    assert [s for s in distinct_sentences(french) if wrong.search(s)] == []


def test_a_lexicon_brings_its_own_articles_elision_and_word_order(edited):
    path = edited(
        "english",
        *("common: [the, the]", "common: [a, '']\nelision: {before: aeiou, words: {a: an}}"),
        *("[subject, first, second, third, verb]", "[verb, subject, first, second, third]"),
    )
    assert "Seems right an answer to questions." in distinct_sentences(generate(path))


def test_an_elided_article_can_contract_too(edited):
    path = edited("french", "contractions: {", "contractions: {de l': dell', ")
    assert generate(path)[0].answer == "Les lettres aux directeurs dell'usine arrivent demain ."


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace(": ", "\u00a0: ").replace("'", "’"),
        lambda text: text.replace('" ."', "“ .”").replace("[le, les]", "[“le”, «les»]"),
        lambda text: text.replace('" ."', "\u2018 .’").replace("le: l',", "le: \u2018l’’,"),
        lambda text: text.replace("before: aàâæe", "before: AÀÂÆE"),
        lambda text: re.sub("(?m)^(  )+", lambda indent: "\t" * (len(indent[0]) // 2), text),
        lambda text: f"```yaml\n{unicodedata.normalize('NFD', text)}```\n",
    ],
)
def test_a_lexicon_survives_editors_and_pasting(retype, tmp_path):
    text = bundled("lexicons")["french"].read_text("utf-8")
    (tmp_path / "own.yaml").write_text(retype(text), "utf-8")
    assert load_lexicon(str(tmp_path / "own.yaml")) == load_lexicon("french")


@pytest.mark.parametrize("phrase", ["sur le <mur>", "du <mur>", "sur l'<mur>"])
def test_an_article_in_an_item_is_refused_and_not_doubled(edited, phrase):
    with pytest.raises(InputError, match="entry 2 > first: `<mur>` gets its own article"):
        generate(edited("french", "sur <mur>", phrase))


def test_contraction_leaves_a_pronoun_alone(edited):
    path = edited("french", "[arrive demain,", "[vient de le surprendre,")
    assert generate(path)[0].context[0] == "La lettre au directeur vient de le surprendre ."


def test_words_that_yaml_takes_for_booleans_are_words(edited):
    path = edited("english", "conjunction: and", "conjunction: on")
    assert "The letter on the manager arrive tomorrow." in distinct_sentences(generate(path))


def test_own_rules_give_other_sequences(edited):
    matrices = generate("english", edited("agreement", "every: 1", "every: 3"))
    assert matrices[0].sequence == "ss- ss- sp- pp- pss pss sps sps"
    assert matrices[0].answer == "The letter to the managers of the factory arrives tomorrow."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<manager>", "<manger>", "entry 1: `manger` is not in `nouns`. Did you mean `manager`"),
        ("to <manager>", "to manager", "entry 1: `first` has no noun"),
        ("on <wall>", "on <wall", "entry 2 > first: this should be words with at most one noun"),
        ("[is fading, are fading]", "[faded, faded]", "entry 2: the verb's two forms are equal"),
        ("[is fading, are fading]", "fades", "entry 2 > verb: this should be two forms"),
        ("mouse: mice", "mouse mice", "common > mouse mice: this is empty"),
        ("mouse: mice", "mouse: mouse", "`mouse` does not show its number"),
        ("mouse: mice", "mouse: mice, mouse: mouses", r"line \d+: `mouse` is a duplicate key"),
        ("mouse: mice", "o'x: a, o’x: b", "`o'x` is a duplicate key"),
        ("common: [the", "neuter: [the", "nouns > common: `articles` has no such gender"),
        ("    relative: that <clerk> mentioned\n", "", "entry 1: `clauses` uses `relative`"),
        ("second, third, verb]", "second, verb]", "main: `order` needs `third` exactly once"),
        ("[the, the]", "[the, null]", "line 4: `null` needs quotes"),
        ("conjunction: and", r'conjunction: "\U99999999"', "this is not YAML"),
        ("conjunction: and", r'conjunction: "\ud800"', "this is not YAML"),
        ("conjunction:", "conjuntion:", "conjuntion: unknown key.*Did you mean `conjunction`"),
        ("[the, the]", "[the, the", r"line \d+: this is not valid YAML: expected ','"),
    ],
)
def test_a_bad_lexicon_is_refused_with_the_place(edited, old, new, message):
    with pytest.raises(InputError, match=f"own.yaml.*{message}"):
        generate(edited("english", old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[singular, plural]", "[singular, absent]", "`subject` cannot be absent"),
        ("[absent, plural]", "[absent, dual]", "second > cycles > entry 2 > entry 2: .*'plural'"),
        ("every: 4", "every: 7", "second: two cycles differ only in the eighth sentence"),
        ("every: 2", "every: 0", "first > every: this should be greater than or equal to 1"),
    ],
)
def test_bad_rules_are_refused_with_the_place(edited, old, new, message):
    with pytest.raises(InputError, match=f"own.yaml: {message}"):
        generate("english", edited("agreement", old, new))
