"""The one SQLite store. Its tables are in `schema/`, and `migrations` upgrades an old one."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ro import paths
from ro.errors import FAILED, RoError, StoreUnusable

VERSION = 2
BUSY_SECONDS = 60
_UNUSABLE = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
)

_thread = threading.local()


def path() -> Path:
    return paths.state_dir() / "store.db"


def query(sql: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
    """Run one statement, which may read or write, and return its rows."""
    with _connection() as db:
        return db.execute(sql, values).fetchall()


def insert(sql: str, values: Sequence[object]) -> int:
    """Add one row and return its number."""
    with _connection() as db:
        return db.execute(sql, values).lastrowid or 0


@contextmanager
def transaction(rollback: bool = False) -> Iterator[None]:
    """Make the queries inside one step that no other writer can come between.

    With `rollback`, all that they write is taken back at the end. That cannot be done inside
    another transaction.
    """
    with _connection() as db:
        if db.in_transaction and not rollback:
            yield
            return
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield
            if rollback:
                db.rollback()


@contextmanager
def _connection() -> Iterator[sqlite3.Connection]:
    """Yield this thread's connection, and turn what a user can mend into a RoError."""
    file = path()
    try:
        if getattr(_thread, "file", None) != file:
            _thread.db = _open(file)
            _thread.file = file
        yield _thread.db
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _set_aside(file, error) from error
        if code in _UNUSABLE:
            raise StoreUnusable(f"Cannot use the store {file}: {error}.", FAILED) from error
        raise


def _open(file: Path) -> sqlite3.Connection:
    if not file.exists():
        file.parent.chmod(0o700)
    db = sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)
    db.row_factory = sqlite3.Row
    if _version(db, file) < VERSION:
        # SQLite gives its side files the mode of this one. It is set by name: closing a second
        # handle on a database would drop the locks that this process holds on it.
        file.chmod(0o600)
        from ro.store import migrations

        migrations.upgrade(db, file, VERSION)
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
    return db


def _version(db: sqlite3.Connection, file: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise RoError(
            f"The store {file} has format {version}, but this ro knows only {VERSION}. Upgrade ro."
        )
    return version


def _set_aside(file: Path, error: sqlite3.DatabaseError) -> RoError:
    """Move a damaged store out of the way, and return the error that says so."""
    _thread.file = None
    aside = f"{file}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    for suffix in ("", "-wal", "-shm"):
        if os.path.exists(f"{file}{suffix}"):
            os.rename(f"{file}{suffix}", f"{aside}{suffix}")
    return RoError(
        f"The store is damaged ({error}) and was moved to {aside}.\n"
        "Run the command again to start a new one; history, findings and trust begin empty.",
        FAILED,
    )
