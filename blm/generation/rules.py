"""Sequence rules: how the number of each noun moves from one sentence to the next."""

from functools import cache
from itertools import product
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from blm.generation.data_file import Schema, Text, load
from blm.matrices import RELEASED_LENGTH

SINGULAR, PLURAL, ABSENT = "s", "p", "-"
_LETTERS = {"singular": SINGULAR, "plural": PLURAL, "absent": ABSENT}

_Cycle = Annotated[list[Literal["singular", "plural", "absent"]], Field(min_length=1)]


class Form(NamedTuple):
    """The numbers of a sentence's subject and attractors. Its verb follows the subject."""

    subject: str
    first: str
    second: str

    def __str__(self) -> str:
        return "".join(self)


def sequence_name(forms: tuple[Form, ...]) -> str:
    return " ".join(map(str, forms))


class Progression(Schema):
    """The states that one noun goes through."""

    rule: Text
    """The label of an answer in which this noun has the wrong number."""
    presence_rule: Text | None = None
    """The label of one in which it is wrongly absent or present. By default, `rule`."""
    every: int = Field(ge=1)
    cycles: list[_Cycle] = Field(min_length=1, max_length=20)

    @model_validator(mode="after")
    def _the_context_decides(self) -> Self:
        runs = self.runs()
        if len({run[:RELEASED_LENGTH] for run in runs}) < len(runs):
            raise ValueError(
                "two cycles differ only in the eighth sentence, so one context would have two "
                "correct answers. Change a cycle, or `every`."
            )
        return self

    def runs(self) -> list[tuple[str, ...]]:
        """Each different way through the eight sentences."""
        steps = [at // self.every for at in range(RELEASED_LENGTH + 1)]
        runs = (
            tuple(_LETTERS[cycle[step % len(cycle)]] for step in steps) for cycle in self.cycles
        )
        return list(dict.fromkeys(runs))

    def broken_by(self, right: str, wrong: str) -> str:
        return (self.presence_rule or self.rule) if ABSENT in (right, wrong) else self.rule


class Rules(Schema):
    subject: Progression
    first: Progression
    second: Progression

    @model_validator(mode="after")
    def _only_the_second_can_be_absent(self) -> Self:
        for name, noun in (("subject", self.subject), ("first", self.first)):
            if any("absent" in cycle for cycle in noun.cycles):
                raise ValueError(f"`{name}` cannot be absent. Use singular and plural.")
        return self

    def sequences(self) -> list[tuple[Form, ...]]:
        runs = product(self.subject.runs(), self.first.runs(), self.second.runs())
        return [tuple(map(Form, *nouns)) for nouns in runs]

    def broken_by(self, right: Form, wrong: Form) -> str:
        """The rules that `wrong` breaks where `right` is due, as in `R1+R3`."""
        nouns = zip((self.subject, self.first, self.second), right, wrong, strict=True)
        return "+".join(sorted({noun.broken_by(a, b) for noun, a, b in nouns if a != b}))


def load_rules(name: str) -> Rules:
    """A rule file, or the bundled rules of that name."""
    return load(Rules, name, "rules")


@cache
def agreement_rules() -> Rules:
    """The rules of the paper and of the released files."""
    return load_rules("agreement")
