"""A matrix: a context of sentences that follow hidden rules, and the candidates for the next."""

from collections.abc import Iterable
from dataclasses import dataclass

RELEASED_LENGTH = 7
"""The sentences of a context in the release, and in generated matrices."""
CORRECT_LABEL = "True"


@dataclass(frozen=True, slots=True)
class Matrix:
    """What a file does not tell is None."""

    context: tuple[str, ...]
    answers: tuple[str, ...]
    labels: tuple[str, ...]
    """One for each answer. Label sets differ, so only `correct` says which answer is right."""
    correct: int
    clause: str | None = None
    item: str | None = None
    """The lexical item. A lexically varied matrix has none."""
    substitution: str | None = None
    """The noun that augmentation replaced in the item, as `slot=noun`."""
    sequence: str | None = None
    """The forms of all its sentences in rule order, as in `ss- ps- sp- pp- sss pss sps pps`."""
    item_is_guessed: bool = False
    """Whether `item` comes from shared sentences, for want of a column."""

    @property
    def answer(self) -> str:
        """The correct answer."""
        return self.answers[self.correct]

    @property
    def ambiguous(self) -> bool:
        """Whether a wrong answer has the text of the correct one."""
        return self.answers.count(self.answer) > 1


def distinct_sentences(matrices: Iterable[Matrix]) -> list[str]:
    """Every context sentence and answer once, in order of first appearance."""
    return list(dict.fromkeys(s for m in matrices for s in (*m.context, *m.answers)))
