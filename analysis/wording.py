"""Lists and counts as they stand in a sentence."""

from collections.abc import Sequence

MOST_NAMED = 6


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    """
    >>> listed("abc"), listed("abcdefgh")
    ('a, b and c', 'a, b, c, d, e and 3 more')
    """
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def short(number: float) -> str:
    """Three significant digits, but all of a count, and enough to tell 0.9999 from 1.

    >>> [short(number) for number in (0.0094321, 1024.0, 0.99991, 1e-5)]
    ['0.00943', '1024', '0.99991', '1e-05']
    """
    if 100 <= abs(number) < 1e9:
        return f"{number:.0f}"
    return f"{number:.{6 if 0.99 < number < 1 else 3}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Minor(str):
    """A warning or note that could not change the conclusion, so it is shown only on request."""
