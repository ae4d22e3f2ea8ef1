"""The terminal. Results go to stdout, progress and messages to stderr."""

import errno
import os
import sys
from typing import Any, cast

from rich.console import Console


class _Stream:
    """stdout or stderr, which falls silent once its terminal has closed."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        stream = getattr(sys, self._name)
        return getattr(getattr(stream, "rich_proxied_file", stream), attribute)

    def write(self, text: str) -> None:
        try:
            self.__getattr__("write")(text)
            self.flush()
        except OSError as error:
            if error.errno != errno.EIO and self._name == "stdout":
                raise  # results must not go missing without a word
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())


# Users' text must stay text, so nothing is read as markup.
out, err = (
    Console(file=cast(Any, _Stream(name)), markup=False, highlight=False, emoji=False)
    for name in ("stdout", "stderr")
)


def say(message: str, style: str | None = None) -> None:
    err.print(message, style=style, soft_wrap=True)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    if hours:
        return f"{hours}h {minute:02}m"
    return f"{minute}m {second:02}s" if minute else f"{second}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """With escapes in place of line breaks, and of whatever a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def aligned(rows: list[list[str]], indent: str = "") -> str:
    """Padded by hand, since a Rich table of 10,000 rows takes most of a minute."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)
