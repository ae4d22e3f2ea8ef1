"""The terminal. Results go to stdout, progress and messages to stderr."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style

Printed = tuple[bool, list[tuple[str, str]]]
"""Whether it is a result, and its pieces with their styles."""
_recording: ContextVar[list[Printed] | None] = ContextVar("recording", default=None)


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
    repeat((False, [(message, style or "")]))


def show(result: RenderableType) -> None:
    repeat((True, [(piece.text, str(piece.style or "")) for piece in out.render(result)]))


def repeat(printed: Printed) -> None:
    if (kept := _recording.get()) is not None:
        kept.append(printed)
    is_result, pieces = printed
    if is_result:
        out.print(Segments(Segment(text, Style.parse(style)) for text, style in pieces))
    else:
        err.print(pieces[0][0], style=pieces[0][1] or None, soft_wrap=True)


@contextmanager
def recording() -> Iterator[list[Printed]]:
    """Of what this thread says and shows."""
    kept: list[Printed] = []
    token = _recording.set(kept)
    try:
        yield kept
    finally:
        _recording.reset(token)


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
