"""A user's file as bytes, and as the text that an editor or a spreadsheet saved."""

import math
from pathlib import Path

from analysis.errors import InputError

MAX_BYTES = 500 * 10**6
_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_CONTAINERS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x1f\x8b": "a gzip archive",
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

    `source` names the file in the `InputError` that binary or damaged content raises.
    """
    for magic, kind in _CONTAINERS.items():
        if content.startswith(magic):
            raise InputError(f"{source}: this is {kind}, not text. Save or unpack it as text.")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = _decode_otherwise(content, source)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{source}, line {line}: there is a NUL byte, so this is not text, or it is damaged. "
            "Save it again as UTF-8."
        )
    # DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _decode_otherwise(content: bytes, source: str) -> str:
    # Imported here, so that the game's benchmarks read their corpus with torch alone.
    import charset_normalizer

    # The library judges by how much a sample looks like prose, which numbers and symbols do not.
    # With next to no sample and no threshold, it takes the first encoding that is valid.
    found = charset_normalizer.from_bytes(
        content,
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
    ).best()
    if found is None:
        raise InputError(f"{source}: this is not text, or it is damaged. Save it again as UTF-8.")
    return str(found)
