"""The error that bad input raises, and the hint that goes with a misspelt name."""

import difflib
from collections.abc import Iterable, Sequence

_MOST_LISTED = 20


class InputError(ValueError):
    """Bad input. The message names the file, key or line, the cause and the fix."""


class RowError(InputError):
    """Bad input in one run. Whoever read the table can say where `row`, counted from 0, is."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"row {self.row + 1}: {self.problem}"


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence to append that names the nearest option, or "" when none is near."""
    by_folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def nearest_or_all(word: str, options: Sequence[str]) -> str:
    """As `did_you_mean`, but with the options themselves when none is near."""
    listed = ", ".join(options[:_MOST_LISTED]) + (", ..." if len(options) > _MOST_LISTED else "")
    return did_you_mean(word, options) or f" Use one of: {listed}."
