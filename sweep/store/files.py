"""What every stored file has in common: a format number, and being written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from sweep.study import InputError

FORMAT = 1


def check_format(found: Any, source: Path | str) -> None:
    if found != FORMAT:
        raise InputError(
            f"{source}: this has format {found}, and this version of sweeplab reads format "
            f"{FORMAT}. Upgrade sweeplab to open it."
        )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
