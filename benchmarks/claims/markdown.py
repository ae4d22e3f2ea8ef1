"""Numbers and tables as docs/results.md shows them."""

from collections.abc import Iterable, Sequence

from benchmarks.claims.rule import Interval


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def interval(ours: Interval, digits: int) -> str:
    estimate, low, high = (number(x, digits) for x in (ours.estimate, ours.low, ours.high))
    return f"{estimate} [{low}, {high}]"
