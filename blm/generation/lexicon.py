"""What a lexicon file holds: a language's word order and spelling rules, nouns and items."""

import re
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from blm.generation.data_file import Schema, Text, load
from blm.spelling import tidy

NounSlot = Literal["subject", "first", "second", "third", "completive", "relative"]
Slot = NounSlot | Literal["verb"]
ATTRACTORS: tuple[NounSlot, ...] = ("first", "second", "third")
_NOUNS: tuple[NounSlot, ...] = ("subject", *ATTRACTORS)
_PHRASE = re.compile(r"([^<>]*)(?:<([^<>]+)>([^<>]*))?")


class Phrase(NamedTuple):
    """Fixed words around at most one noun, which is given in the singular and gains an article."""

    before: str
    noun: str
    after: str


def _phrase(text: object) -> Phrase:
    if not (isinstance(text, str) and text.strip() and (match := _PHRASE.fullmatch(text))):
        raise ValueError("this should be words with at most one noun in brackets: `on <table>`.")
    return Phrase(*map(tidy, match.groups("")))


def _pair(forms: object) -> object:
    if not isinstance(forms, list) or len(forms) != 2:
        raise ValueError("this should be two forms: `[singular, plural]`.")
    return forms


_Phrase = Annotated[Phrase, BeforeValidator(_phrase)]
_Article = Annotated[str, AfterValidator(tidy)]


class Item(Schema):
    subject: _Phrase
    first: _Phrase
    second: _Phrase
    third: _Phrase
    """Only in the answer that has one attractor too many."""
    verb: Annotated[tuple[Text, Text], BeforeValidator(_pair)]
    completive: _Phrase | None = None
    relative: _Phrase | None = None

    @model_validator(mode="after")
    def _shows_number(self) -> Self:
        for slot in _NOUNS:
            if not self.phrase(slot).noun:
                raise ValueError(f"`{slot}` has no noun. Put one in brackets: `on <table>`.")
        if self.verb[0] == self.verb[1]:
            raise ValueError("the verb's two forms are equal. Choose one that shows its number.")
        return self

    @property
    def name(self) -> str:
        return f"{self.subject.noun}-{self.first.noun}-{self.second.noun}"

    @property
    def nouns(self) -> list[str]:
        return [part.noun for _, part in self if isinstance(part, Phrase) and part.noun]

    def phrase(self, slot: NounSlot) -> Phrase:
        return getattr(self, slot) or Phrase("", "", "")

    def with_noun(self, slot: NounSlot, noun: str) -> Self:
        return self.model_copy(update={slot: self.phrase(slot)._replace(noun=noun)})


class Clause(Schema):
    order: list[Slot]
    mask: tuple[NounSlot, ...] = ("subject", "first")
    """The nouns that augmentation replaces."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        needed: list[Slot] = [*_NOUNS, "verb", *self.mask]
        for slot in needed:
            if self.order.count(slot) != 1:
                raise ValueError(f"`order` needs `{slot}` exactly once. Correct the list.")
        return self


class Elision(Schema):
    before: Annotated[str, AfterValidator(str.lower)] = ""
    """The letters that a word may start with to make the word before it change."""
    unless: frozenset[Text] = frozenset()
    words: dict[Text, Text] = Field(default={})


class Lexicon(Schema):
    conjunction: Text
    ending: str = "."
    articles: dict[Text, Annotated[tuple[_Article, _Article], BeforeValidator(_pair)]]
    """For each gender."""
    elision: Elision = Elision()
    contractions: dict[Text, Text] = Field(default={})
    clauses: dict[Text, Clause] = Field(min_length=1)
    nouns: dict[Text, dict[Text, Text]]
    """For each gender, each singular's plural."""
    items: list[Item] = Field(min_length=1)

    @cached_property
    def genders(self) -> dict[str, str]:
        return {noun: gender for gender, nouns in self.nouns.items() for noun in nouns}

    @model_validator(mode="after")
    def _nouns_have_a_gender_and_two_numbers(self) -> Self:
        for gender, nouns in self.nouns.items():
            if gender not in self.articles:
                raise ValueError(f"nouns > {gender}: `articles` has no such gender. Add it.")
            singular, plural = self.articles[gender]
            for noun in nouns:
                if (other := self.genders[noun]) != gender:
                    raise ValueError(f"nouns: `{noun}` is both {gender} and {other}. Keep one.")
                if (singular, noun) == (plural, nouns[noun]):
                    raise ValueError(f"nouns: `{noun}` does not show its number. Remove it.")
        return self

    @model_validator(mode="after")
    def _items_are_whole_and_differ(self) -> Self:
        needed = {slot for clause in self.clauses.values() for slot in clause.order}
        names: dict[str, int] = {}
        for number, item in enumerate(self.items, 1):
            where = f"items > entry {number}"
            if missing := sorted(slot for slot in needed if not getattr(item, slot)):
                raise ValueError(
                    f"{where}: `clauses` uses `{missing[0]}`, so it is required. Add it."
                )
            if unknown := [noun for noun in item.nouns if noun not in self.genders]:
                near = get_close_matches(unknown[0].lower(), self.genders, n=1, cutoff=0.8)
                fix = f"Did you mean `{near[0]}`? If not, add it" if near else "Add it"
                raise ValueError(f"{where}: `{unknown[0]}` is not in `nouns`. {fix} there.")
            if (earlier := names.setdefault(item.name, number)) != number:
                raise ValueError(
                    f"{where}: entry {earlier} has the same first three nouns. Change one."
                )
        return self

    @model_validator(mode="after")
    def _items_leave_articles_out(self) -> Self:
        plain = {article for pair in self.articles.values() for article in pair if article}
        elided = {self.elision.words.get(article) for article in plain}
        # Portuguese `a` is both an article and a preposition.
        prepositions = {words.split()[0] for words in self.contractions}
        articles = {*plain, *elided, *self.contractions.values()} - prepositions
        for number, item in enumerate(self.items, 1):
            for slot, part in item:
                has_noun = isinstance(part, Phrase) and part.noun
                if has_noun and (word := part.before.rpartition(" ")[2]).lower() in articles:
                    raise ValueError(
                        f"items > entry {number} > {slot}: `<{part.noun}>` gets its own article, "
                        f"so it cannot follow `{word}`. Write a bare preposition, or nothing."
                    )
        return self


def load_lexicon(name: str) -> Lexicon:
    """A lexicon file, or the bundled lexicon of that name."""
    return load(Lexicon, name, "lexicons")
