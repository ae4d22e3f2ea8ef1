"""What EGG prints."""

import re
from typing import Any

_CONSOLE = re.compile(r"(train|test): epoch (\d+), loss \S+, (.*)")
_ABSENT = re.compile(r"No module named '?egg(?![\w-])")


def console_record(line: str) -> dict[str, Any] | None:
    """A line of `ConsoleLogger(as_json=False)`, as it would be with `as_json=True`."""
    if not (match := _CONSOLE.fullmatch(line)):
        return None
    try:
        pairs = [pair.rpartition("=") for pair in match[3].split(", ")]
        values = {name: float(value) for name, _, value in pairs}
    except ValueError:
        return None
    return values | {"mode": match[1], "epoch": int(match[2])}


def with_advice(problem: str) -> str:
    """Someone told only that `egg` is missing would install a stranger's package."""
    if not _ABSENT.search(problem):
        return problem
    return (
        f"{problem.rstrip('.')}. EGG comes from its own repository, "
        "https://github.com/facebookresearch/EGG, and not from PyPI, where `egg` is unrelated."
    )
