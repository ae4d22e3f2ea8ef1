"""A user's file as bytes, and as the text that an editor or a spreadsheet saved."""

import functools
import logging
import math
import re
from pathlib import Path

from analysis.errors import InputError
from analysis.io.limits import MAX_BYTES

# Given more to choose from, detectors take a small Western table for Cyrillic or Chinese.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": "Windows-1252"}
_ACCENTED = re.compile(r"[a-zA-Z]{0,12}[^\0-\x7f]{1,12}[a-zA-Z]{0,12}")
GZIP = b"\x1f\x8b"
_CONTAINERS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    GZIP: "a gzip archive",
    b"%PDF-": "a PDF",
}


def read_file(path: str | Path) -> bytes:
    """A file that cannot be read, or is over 500 MB, is an `InputError`."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a file can be at most 500 MB. Use a part of it.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def decode(content: bytes, source: str) -> str:
    """The text of a file, with `\\n` line ends and no byte-order mark.

    `source` names the file in the `InputError` that binary or damaged content raises, and in the
    warning that is logged if it was not UTF-8.
    """
    text, notes = text_and_notes(content, source)
    for note in notes:
        _warn_once(note)
    return text


@functools.cache
def _warn_once(note: str) -> None:
    logging.getLogger(__name__).warning("Note: %s", note)


def text_and_notes(content: bytes, source: str) -> tuple[str, list[str]]:
    import charset_normalizer  # here, so that importing a study does not load it

    for magic, kind in _CONTAINERS.items():
        if content.startswith(magic):
            raise InputError(f"{source}: this is {kind}, not text. Save or unpack it as text.")
    # The library judges by how much a sample looks like prose, which numbers and symbols do not.
    # With next to no sample and no threshold, it takes the first encoding that is valid.
    found = charset_normalizer.from_bytes(
        content,
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=list(_ENCODINGS),
    ).best()
    if found is None:
        raise InputError(f"{source}: this is not text, or it is damaged. Save it again as UTF-8.")
    # DOS tools end a file with Ctrl-Z.
    text = str(found).lstrip("\ufeff").removesuffix("\x1a")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{source}, line {line}: there is a NUL byte, so this is not text, or it is damaged. "
            "Save it again as UTF-8."
        )
    if found.encoding == "utf_8":
        return text, []
    note = f"{source} is not UTF-8, and was read as {_ENCODINGS[found.encoding]}."
    if found.encoding == "cp1252" and (word := _ACCENTED.search(text)):
        note += f' If text such as "{word[0]}" looks wrong, save the file as UTF-8.'
    return text, [note]
