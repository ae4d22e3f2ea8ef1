"""The zip that a job carries to the head, with the user's files and logins."""

import json
import secrets
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from rich.filesize import decimal

from sweep.study import InputError
from sweep.tracking.location import CERTIFICATES, settings

_S3 = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
)
_REGION = ("AWS_REGION", "AWS_DEFAULT_REGION")

Logins = dict[str, str | None]
"""None removes a variable from the head's environment."""


def logins(environment: Mapping[str, str], storage: str | None) -> Logins:
    names = settings(environment)
    if (storage or "").startswith("s3://") and environment.get("AWS_ACCESS_KEY_ID"):
        names += [*_S3, *(name for name in _REGION if environment.get(name))]
    return {name: environment.get(name) or None for name in names}


# Ray puts the package on the import path, so these names are no module's.
FILES, DATA, LOGINS = "sent-files", "sent-data", "logins.json"
MAX_BYTES = 100_000_000  # Ray's dashboard takes 100 MiB

# The `python` on the head's PATH may be another than the one that runs Ray and has sweeplab.
# The process that starts a job's command runs this file first, and hands on its environment.
_NAME_PYTHON = "import os, sys\nos.environ['SWEEP_PYTHON'] = sys.executable\n"

Contents = Mapping[str, Path | bytes]


def head_command(*arguments: str) -> str:
    return f'exec "${{SWEEP_PYTHON:-python3}}" -P -m sweep.cluster.head {shlex.join(arguments)}'


def size(contents: Contents) -> int:
    """At most this many bytes, with the zip's own headers."""
    return sum(
        (source.stat().st_size if isinstance(source, Path) else len(source)) + 2 * len(name) + 100
        for name, source in contents.items()
    )


def largest(contents: Contents, below: str) -> str:
    """The three largest files or folders in the folder `below`, or else beside it."""
    sizes = Counter[str]()
    for name, source in contents.items():
        inside = name.removeprefix(f"{below}/").removeprefix(f"{FILES}/")
        sizes["".join(inside.partition("/")[:2])] += size({name: source})
    return ", ".join(f"{name} ({decimal(total)})" for name, total in sizes.most_common(3))


@contextmanager
def packed(contents: Contents, logins: Logins) -> Iterator[Path]:
    with TemporaryDirectory(prefix="sweep-") as scratch:
        path = Path(scratch, "package.zip")
        with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            _add(archive, "sitecustomize.py", _NAME_PYTHON.encode())
            for name, source in contents.items():
                _add(archive, name, source)
            for name in CERTIFICATES:  # the head has no such path
                if (file := Path(logins.get(name) or "").expanduser()).is_file():
                    _add(archive, name, file)
            if logins:
                _add(archive, LOGINS, json.dumps(logins).encode())
                # Ray reuses the folder of an equal package, whose logins have been removed.
                archive.comment = secrets.token_hex(8).encode()
        yield path


def _add(archive: ZipFile, name: str, source: Path | bytes) -> None:
    if isinstance(source, bytes):
        entry = ZipInfo(name)
        entry.external_attr = 0o600 << 16
        archive.writestr(entry, source)
        return
    try:
        archive.write(source, name)
    except PermissionError:
        raise InputError(
            f"{source} cannot be read. Allow it, or list it in .sweepignore."
        ) from None
