"""Bytes to text, in whichever encoding an editor or a spreadsheet saved them."""

import codecs
import re

from analysis.errors import InputError

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTAINERS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_SAMPLE = 4096


def decode(content: bytes, source: str) -> str:
    """The text of a file, with `\\n` line ends and no byte-order mark.

    `source` names the file in the `InputError` that binary or damaged content raises.
    """
    for magic, kind in _CONTAINERS.items():
        if content.startswith(magic):
            raise InputError(f"{source}: this is {kind}, not text. Save or unpack it as text.")
    text = _as_text(content)
    if text is None or len(_CONTROL.findall(text, 0, _SAMPLE)) > 8:
        raise InputError(f"{source}: this is not text, or it is damaged. Save it again as UTF-8.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{source}, line {line}: there is a NUL byte, so this is not text, or it is damaged. "
            "Remove the byte, or get the file again."
        )
    # DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _as_text(content: bytes) -> str | None:
    for encoding in _likely_encodings(content):
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return (encoding,)
    # UTF-16 with no mark shows as a zero beside most ASCII characters.
    sample = content[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4:
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ("utf-8", "cp1252")
