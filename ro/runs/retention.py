"""Prunes old logs and snapshots."""

import contextlib
import time

from ro import files, paths
from ro.errors import RoError
from ro.runs import logs
from ro.snapshots import gc

DAY = 24 * 3600
MAX_AGE = 30 * DAY
MAX_LOG_BYTES = 200 * 2**20
MAX_SNAPSHOT_BYTES = 2 * 2**30


def prune_daily() -> None:
    """Prune, unless that was done in the last day."""
    stamp = paths.state_dir() / "last-upkeep"
    if not stamp.exists():
        stamp.touch()
    if time.time() - stamp.stat().st_mtime <= DAY:
        return
    stamp.touch()
    with contextlib.suppress(OSError, RoError):  # another ro may be at it too; tomorrow will do
        files.prune_folder(
            paths.state_dir("logs"), MAX_AGE, MAX_LOG_BYTES, lambda log: logs.is_alive(log.stem)
        )
        gc.prune_snapshots(MAX_AGE, MAX_SNAPSHOT_BYTES)
