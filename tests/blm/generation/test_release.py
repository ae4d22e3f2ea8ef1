"""The generator against BLM-AgrF type I, from words that are read back out of its files."""

import re
from collections import Counter

from blm.generation.generator import generate
from blm.generation.lexicon import Lexicon, load_lexicon

SPELLING = load_lexicon("french").model_dump(exclude={"articles", "nouns", "items"})
GENDERS = {"le": "masculine", "l'": "masculine", "la": "feminine", "mon": "my"}


def labelled(matrix, label):
    return matrix.answers[matrix.labels.index(label)]


def recovered(matrices):
    """A lexicon of one item. Its nouns' forms come from coordinations, which contract nothing."""
    ending = {(m.clause, m.sequence[-3:]): m for m in matrices}
    nouns = {}

    def learn(singular, plural):
        article, noun = re.fullmatch(r"(l'|\w+) ?(.*)", singular.lower()).groups()
        nouns.setdefault(GENDERS[article], {})[noun] = plural.partition(" ")[2]
        return noun

    def conjuncts(form):
        coordination = labelled(ending["main", form], "coordination")
        return re.fullmatch(r"(.*) et (?:de )?((?:l'|\w+ )\S+) (.*) \.", coordination).groups()

    (subject, first, _), (subjects, firsts, verbs) = conjuncts("ss-"), conjuncts("pp-")
    (start, second, _), (_, seconds, _) = conjuncts("sss"), conjuncts("ssp")
    item = {"subject": f"<{learn(subject, subjects)}>"}
    verb = ending["main", "ss-"].answer.removeprefix(start).removesuffix(".").strip()
    whole = ending["main", "sss"].answer.removesuffix(f" {verb} .")
    for slot, words, forms in (
        ("first", start.removeprefix(subject), (first, firsts)),
        ("second", whole.removeprefix(start), (second, seconds)),
    ):
        preposition = re.sub(r" (le |la |l'|mon )?\S+$", "", words)
        preposition = re.sub(r"\bau$", "à", re.sub(r"\bdu$", "de", preposition))
        item[slot] = f"{preposition} <{learn(*forms)}>"

    def extra(form):
        right, longer = ending["main", form].answer, labelled(ending["main", form], "mis_num")
        return longer.removeprefix(right.removesuffix(f"{verb} .")).removesuffix(f" {verb} .")

    # Third attractors are never coordinated, and some have no article: they are taken whole.
    nouns["whole"] = {extra("sss"): extra("ssp")}
    item["third"] = f"<{extra('sss')}>"
    item["verb"] = [verb, verbs]
    plain = ending["main", "ss-"].answer
    item["completive"] = ending["completive", "ss-"].answer[: -len(plain)]
    item["relative"] = ending["relative", "ss-"].answer[len(start) : -len(f"{verb} .")]
    articles = {
        "masculine": ["le", "les"],
        "feminine": ["la", "les"],
        "my": ["mon", "mes"],
        "whole": ["", ""],
    }
    return Lexicon(**SPELLING, articles=articles, nouns=nouns, items=[item])


def slip(matrix, part, theirs, ours):
    """The release's own mistake that explains a difference. Anything else is returned whole."""
    if (matrix.clause, part) == ("completive", "mis_num") and re.search(r"( .+)\1 ", theirs):
        return "the extra attractor repeats the last"
    if theirs.replace(" de les ", " des ") == ours:
        return "de les"
    if theirs.replace(" les effet ", " les effets ") == ours:
        return "les effet"
    if theirs.replace(" et des ", " et les ").replace(" et de ", " et ") == ours:
        return "a coordination keeps its de"
    return theirs, ours


def test_the_recovered_items_give_the_released_sentences_but_for_the_releases_slips(released):
    differences = Counter()
    for item in range(32):
        matrices = [matrix for matrix in released if matrix.item == str(item)]
        for theirs, ours in zip(matrices, generate(recovered(matrices)), strict=True):
            assert (ours.clause, ours.sequence) == (theirs.clause, theirs.sequence)
            assert sorted(ours.labels) == sorted(theirs.labels)
            pairs = [("context", *pair) for pair in zip(theirs.context, ours.context, strict=True)]
            pairs += [(name, labelled(theirs, name), labelled(ours, name)) for name in ours.labels]
            differences.update(slip(theirs, *pair) for pair in pairs if pair[1] != pair[2])
    # Half of an item's 72 × 13 sentences have a plural first attractor. Of those, 12 are counted
    # as repeats, and 12 coordinate it, which the release spells correctly.
    with_plural_first = 72 * 13 // 2 - 12 - 12
    assert differences == {
        "the extra attractor repeats the last": 768,
        "de les": 2 * with_plural_first,
        "les effet": with_plural_first,
        "a coordination keeps its de": 24 + 48,  # item 14 in the plural, item 24 in both numbers
    }
