"""What a trial prints: catching it in a file, and reading its end."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LAST_BYTES = 4000


@contextmanager
def output_to(path: Path) -> Iterator[None]:
    """By file descriptor, so that C libraries and child processes are caught too."""
    originals = {number: os.dup(number) for number in (1, 2)}
    with path.open("ab") as file:
        for number in originals:
            os.dup2(file.fileno(), number)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, original in originals.items():
            os.dup2(original, number)
            os.close(original)


def last_output(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LAST_BYTES))
        return file.read().decode(errors="replace")
    return ""
