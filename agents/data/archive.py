"""Finding a corpus's table inside a tar or gzip file, without extracting anything."""

import gzip
import io
import tarfile
import zlib
from pathlib import PurePosixPath

from sweep.study import InputError

LIMIT = 500_000_000
"""The most bytes that a table may have."""


def unpack_table(content: bytes, source: str) -> bytes:
    """The one table in an archive, or `content` itself if it is not an archive."""
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LIMIT + 1)
            _check_size(len(content), source)
        return _table_in_tar(content, source) if content[257:262] == b"ustar" else content
    except (EOFError, OSError, tarfile.TarError, zlib.error) as error:
        raise InputError(
            f"{source}: the archive is truncated or damaged ({error}). Copy or download it again."
        ) from None


def _table_in_tar(content: bytes, source: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        tables = [member for member in archive if member.isfile() and _is_table(member.name)]
        if len(tables) != 1:
            raise InputError(
                f"{source}: the archive holds {len(tables)} .tsv or .csv files, and a corpus has "
                "one. Set corpus to the table itself, or to protoroles."
            )
        _check_size(tables[0].size, source)
        table = archive.extractfile(tables[0])
        assert table is not None  # It is a regular file.
        return table.read()


def _is_table(name: str) -> bool:
    path = PurePosixPath(name)
    # macOS keeps each file's metadata in a `._` twin.
    return path.suffix.lower() in (".tsv", ".csv") and not path.name.startswith("._")


def _check_size(size: int, source: str) -> None:
    if size > LIMIT:
        raise InputError(f"{source}: it unpacks to more than 500 MB. Use a part of the corpus.")
