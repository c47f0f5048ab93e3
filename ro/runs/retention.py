"""Keeping logs and snapshots within their bounds."""

import contextlib
import time

from ro import paths
from ro.errors import RoError
from ro.runs import logs
from ro.workspace import snapshots

DAY = 24 * 3600
MAX_AGE = 30 * DAY
MAX_LOG_BYTES = 200 * 2**20
MAX_SNAPSHOT_BYTES = 2 * 2**30


def prune_daily() -> None:
    """At most once a day, after a run."""
    stamp = paths.state_dir() / "last-upkeep"
    is_due = stamp.exists() and time.time() - stamp.stat().st_mtime > DAY
    if is_due or not stamp.exists():
        stamp.touch()
    if is_due:
        with contextlib.suppress(OSError, RoError):  # another ro may be at it too; tomorrow will do
            _prune_logs()
            snapshots.prune(MAX_AGE, MAX_SNAPSHOT_BYTES)


def _prune_logs() -> None:
    found = [(log.stat(), log) for log in paths.state_dir("logs").iterdir()]
    size = 0
    for status, log in sorted(found, key=lambda entry: -entry[0].st_mtime):
        size += status.st_size
        if (size > MAX_LOG_BYTES or time.time() - status.st_mtime > MAX_AGE) and not logs.is_alive(
            log.stem
        ):
            log.unlink()
