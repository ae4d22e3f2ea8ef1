"""The store's own MLflow database: making it, upgrading it, and following a move of the store."""

import shutil
import sqlite3
import uuid
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import mlflow
from filelock import FileLock
from platformdirs import user_cache_path

from analysis.io.atomic import write_atomically
from sweep.screen import say
from sweep.store.folder import check_format, make_private
from sweep.study import InputError
from sweep.tracking import fields, location, private

_DAMAGE = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")  # the last: a table is missing
_WAY_ON = "Or move it away: `sweep run` then fills a new one from the sweep's journal."


def make_ready() -> None:
    database = location.embedded_database()
    if database.exists():
        _check_format(database)
    make_private(location.artifact_root())
    with FileLock(database.with_name(".mlflow.lock")):
        if not database.exists():
            _create(database)
        else:
            _upgrade(database)
        _follow_move(database)


def shrink() -> None:
    """Give the disk back what deleted runs took. If that cannot be done now, new runs reuse it."""
    database = location.embedded_database()
    with suppress(sqlite3.Error), closing(private.open_sqlite(database)) as connection:
        connection.execute("VACUUM")


def _check_format(database: Path) -> None:
    """Before anything is written. The store's sweeps may be gone, and MLflow alone be left."""
    try:
        found = private.tag_values(database, fields.FORMAT_TAG)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in _DAMAGE:
            raise
        raise InputError(f"{database} is damaged ({error}). Restore it. {_WAY_ON}") from None
    for number in found:
        check_format(fields.format_in(number), database)


def _create(database: Path) -> None:
    """MLflow's migrations take seconds, so later stores copy the first, and count as moved."""
    empty = user_cache_path("sweeplab") / f"mlflow-{mlflow.__version__}" / "empty.db.zlib"
    with _drafted(database) as draft:
        draft.touch(0o600)
        try:
            draft.write_bytes(zlib.decompress(empty.read_bytes()))  # which has a checksum
        except (OSError, zlib.error):
            private.create_database(location.sqlite_uri(draft), location.artifact_root().as_uri())
            with suppress(OSError, InputError):
                make_private(empty.parent)
                write_atomically(empty, zlib.compress(draft.read_bytes()))


def _upgrade(database: Path) -> None:
    """A later MLflow refuses an older schema, or migrates it in place with no way back."""
    if private.schema_of(database) == private.latest_schema():
        return
    backup = database.with_name(f"mlflow-before-{mlflow.__version__}.db")
    with _drafted(database) as draft:
        draft.touch(0o600)
        shutil.copymode(database, draft)
        with (
            closing(private.open_sqlite(database)) as old,
            closing(private.open_sqlite(draft)) as new,
        ):
            old.backup(new)
        try:
            private.upgrade_database(location.sqlite_uri(draft))
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"MLflow {mlflow.__version__} cannot upgrade {database} ({cause}). "
                f"It is left as it is. If a later MLflow wrote it, install that. {_WAY_ON}"
            ) from None
        shutil.copy2(database, backup)
    say(f"Upgraded {database} for MLflow {mlflow.__version__}. The old one is {backup.name}.")


@contextmanager
def _drafted(database: Path) -> Iterator[Path]:
    """MLflow cannot open a database whose migrations were cut short, so they run on a draft."""
    # MLflow keeps a connection for each path, which after a failure leads to the deleted draft.
    prefix = f".{database.name}.partial"
    draft = database.with_name(f"{prefix}-{uuid.uuid4().hex[:8]}")

    def clear() -> None:
        for leftover in database.parent.glob(f"{prefix}*"):  # with SQLite's own journal
            leftover.unlink()

    clear()
    try:
        yield draft
        draft.replace(database)
    finally:
        clear()


def _follow_move(database: Path) -> None:
    """MLflow stores absolute paths to artifacts, so a moved or copied store needs them renewed."""
    old, new = private.artifact_root_of(database), location.artifact_root().as_uri()
    is_ours = old.startswith("file:") and old.endswith("/artifacts")  # unlike one with `mlruns`
    if is_ours and old != new:
        private.move_artifact_root(database, old, new)
