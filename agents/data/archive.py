"""Finding a corpus's table in a compressed file or an archive, without extracting anything."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from sweep.study import InputError

_MAX_BYTES = 500 * 10**6
_COMPRESSIONS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
# zipfile raises the last two for a damaged index, a password or an unknown compression.
_DAMAGE = (
    *(EOFError, OSError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
    *(RuntimeError, ValueError),
)


def unpack_table(content: bytes, source: str) -> bytes:
    """The one table in an archive, or `content` itself if it is not an archive."""
    try:
        for magic, library in _COMPRESSIONS.items():
            if content.startswith(magic):
                content = _read(library.open(io.BytesIO(content)), source)
        if content.startswith(b"PK\x03\x04"):
            return _table_in_zip(content, source)
        return _table_in_tar(content, source) if content[257:262] == b"ustar" else content
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{source}: the archive is truncated or damaged ({error}). Copy or download it again."
        ) from None


def _table_in_zip(content: bytes, source: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _read(archive.open(_only_table(archive.namelist(), source)), source)


def _table_in_tar(content: bytes, source: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        table = archive.extractfile(_only_table([m.name for m in archive if m.isfile()], source))
        assert table is not None  # It is a regular file.
        return _read(table, source)


def _only_table(names: list[str], source: str) -> str:
    tables = [name for name in names if _is_table(PurePosixPath(name))]
    if len(tables) != 1:
        raise InputError(
            f"{source}: this archive or workbook holds {len(tables)} .tsv or .csv files, and a "
            "corpus is one. Save the table as TSV or CSV, and set corpus to that file."
        )
    return tables[0]


def _is_table(path: PurePosixPath) -> bool:
    # macOS keeps each file's metadata in a `._` twin.
    return path.suffix.lower() in (".tsv", ".csv") and not path.name.startswith("._")


def _read(file: IO[bytes], source: str) -> bytes:
    with file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{source}: it unpacks to more than 500 MB. Use a part of the corpus.")
    return content
