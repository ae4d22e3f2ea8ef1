"""Lists and counts as they stand in a sentence."""

from collections.abc import Sequence

MOST_NAMED = 6


def listed(names: Sequence[str]) -> str:
    """
    >>> listed("abc"), listed("abcdefgh")
    ('a, b and c', 'a, b, c, d, e and 3 more')
    """
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
