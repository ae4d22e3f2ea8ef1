"""Writing a file so that a crash or a full disk leaves the old one whole."""

import contextlib
import os
import uuid
from pathlib import Path

from analysis.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Creates the folder if need be. A path that cannot be written is an `InputError`."""
    target = Path(os.path.realpath(path))  # A link stays a link.
    # Not `tempfile`, whose files only their owner can read.
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file is where its folder should be" if in_the_way else error.strerror
        raise InputError(f"{path}: cannot be written ({cause}). Choose another path.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
