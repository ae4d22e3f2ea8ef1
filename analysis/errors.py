"""The one error that bad input raises, and the hint that goes with a misspelt name."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, key or line, the cause and the fix."""


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence to append that names the nearest option, or "" when none is near."""
    by_folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""
