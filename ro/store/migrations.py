"""Brings a store of an earlier format up to date, in one transaction, after keeping a copy.

Format N is made of the files `schema/N_*.sql` and, if stored values must be converted too, of a
function in `_convert`. Neither changes once it is released.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ro import files
from ro.errors import FAILED, UNAVAILABLE, RoError

SCHEMA = Path(__file__).with_name("schema")


def upgrade(db: sqlite3.Connection, file: Path, wanted: int) -> None:
    """Take the store to the `wanted` format. If that fails, it stays as it was."""
    # Switching to WAL ignores the busy timeout, so first openers queue on a lock of ours.
    with open(file.with_name("store.lock"), "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found >= wanted:  # another ro was first
            return
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("BEGIN IMMEDIATE")
        with db:
            if found:
                _require_no_live_run(db, file)
                _keep_copy(file, file.with_name(f"{file.name}.format-{found}"))
            for version in range(found + 1, wanted + 1):
                for statement in _statements(version):
                    db.execute(statement)
                if found:
                    _convert(db, file, version)
            db.execute(f"PRAGMA user_version = {wanted}")


def _convert(db: sqlite3.Connection, file: Path, version: int) -> None:
    """Convert the stored values to this format."""
    from ro.store import format2

    try:
        if version == 2:
            format2.convert(db)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RoError(
            f"The store {file} could not be converted to format {version} "
            f"({type(error).__name__}: {error}), and is as it was.\n"
            "The earlier version of ro still opens it. To start a new one, move it aside.",
            FAILED,
        ) from error


def _statements(version: int) -> Iterator[str]:
    """Yield the SQL of one format. `executescript` would end the transaction."""
    for script in sorted(SCHEMA.glob(f"{version}_*.sql")):
        statement = ""
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""


def _require_no_live_run(db: sqlite3.Connection, file: Path) -> None:
    """Refuse while a worker of the earlier version lives, which would go on in the old format."""
    for run_id, pid in db.execute("SELECT id, pid FROM runs WHERE ended IS NULL").fetchall():
        if files.is_locked(file.parent / "logs" / f"{run_id}.log"):
            raise RoError(
                f"Run {run_id} was started by an earlier version of ro and is still going, so the "
                f"store cannot be upgraded yet.\nWait for it to end, or stop it: kill -INT {pid}",
                UNAVAILABLE,
            )


def _keep_copy(file: Path, copy: Path) -> None:
    """Copy the store through a second connection, since the first is inside a transaction."""
    draft = copy.with_name(f"{copy.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(draft)) as target:
        source.backup(target)
    os.replace(draft, copy)
