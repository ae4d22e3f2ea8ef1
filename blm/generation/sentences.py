"""Putting an item into words: articles, elision, contraction and order."""

from dataclasses import dataclass
from functools import reduce

from blm.generation.lexicon import ATTRACTORS, Clause, Item, Lexicon, NounSlot, Phrase
from blm.generation.rules import ABSENT, PLURAL, SINGULAR


@dataclass(frozen=True)
class Shape:
    """The grammar of one sentence, which need not be right."""

    subject: str
    first: str
    second: str
    verb: str
    third: str = ABSENT
    coordinated: bool = False
    """Whether a conjunction stands in place of the last attractor's preposition."""


def sentence(
    lexicon: Lexicon,
    clause: Clause,
    item: Item,
    shape: Shape,
    mask: tuple[NounSlot, str] | None = None,
) -> str:
    """`mask` is a slot and the text to show in place of its noun."""
    last = [slot for slot in ATTRACTORS if getattr(shape, slot) != ABSENT][-1]
    parts = []
    for slot in clause.order:
        number = getattr(shape, slot, SINGULAR)
        if slot == "verb":
            parts.append(item.verb[number == PLURAL])
        elif number != ABSENT:
            phrase = item.phrase(slot)
            if shape.coordinated and slot == last:
                phrase = phrase._replace(before=lexicon.conjunction)
            parts.append(
                _words(lexicon, phrase, number, mask[1] if mask and mask[0] == slot else None)
            )
    text = reduce(lambda left, right: _join(lexicon, left, right), parts)
    return text[0].upper() + text[1:] + lexicon.ending


def _words(lexicon: Lexicon, phrase: Phrase, number: str, mask: str | None) -> str:
    if not phrase.noun:
        return phrase.before
    gender = lexicon.genders[phrase.noun]
    noun = lexicon.nouns[gender][phrase.noun] if number == PLURAL else phrase.noun
    nominal = _join(lexicon, lexicon.articles[gender][number == PLURAL], noun)
    # Elision comes first: "de l'hôtel", and not "du hôtel".
    article = nominal.removesuffix(noun).strip()
    start, space, preposition = phrase.before.rpartition(" ")
    if contraction := lexicon.contractions.get(f"{preposition} {article}"):
        text = start + space + _join(lexicon, contraction, noun)
    else:
        text = _join(lexicon, phrase.before, nominal)
    return _join(lexicon, text.removesuffix(noun) + (mask or noun), phrase.after)


def _join(lexicon: Lexicon, left: str, right: str) -> str:
    if not (left and right):
        return left or right
    elision = lexicon.elision
    start, space, word = left.rpartition(" ")
    if right[0].lower() in elision.before and right.partition(" ")[0] not in elision.unless:
        word = elision.words.get(word, word)
    return start + space + word + ("" if word.endswith("'") else " ") + right
