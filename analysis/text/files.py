"""A user's file as bytes."""

from pathlib import Path

from analysis.errors import InputError

MAX_BYTES = 500 * 10**6


def read_file(path: str | Path) -> bytes:
    """A file that cannot be read, or is over 500 MB, is an `InputError`."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a file can be at most 500 MB. Use a part of it.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
