"""A run's log of progress. Its worker locks the file, which is how others know that it lives."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ro import files, paths

MAX_BYTES = 4 * 2**20


def path(run_id: str) -> Path:
    return paths.state_dir("logs") / f"{run_id}.log"


def claim(run_id: str) -> int:
    """Create the log, and return its descriptor. It is locked while any process has that open."""
    descriptor = os.open(path(run_id), os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def append(descriptor: int, line: str) -> None:
    """Add a line, unless the log is full."""
    size = os.fstat(descriptor).st_size
    if size >= MAX_BYTES:
        return
    data = f"{line}\n".encode()
    if size + len(data) >= MAX_BYTES:
        data += b"(the log is full)\n"
    os.write(descriptor, data)


def touch(run_id: str) -> None:
    """Update the log's time as a heartbeat, which works on a full disk too."""
    with suppress(FileNotFoundError):
        os.utime(path(run_id))


def last_touched(run_id: str) -> int:
    """Return the time of the last sign of life in nanoseconds, or 0 if the log is gone."""
    with suppress(FileNotFoundError):
        return path(run_id).stat().st_mtime_ns
    return 0


def is_alive(run_id: str) -> bool:
    return files.is_locked(path(run_id))


def tail(run_id: str, count: int) -> list[str]:
    """Return the last whole lines."""
    if not path(run_id).exists():
        return []
    lines = path(run_id).read_text(encoding="utf-8", errors="replace").split("\n")
    return lines[-count - 1 : -1]


def follow(run_id: str, deadline: float) -> Iterator[str]:
    """Yield each line from the start, as it comes, until the worker ends or the deadline passes."""
    if not path(run_id).exists():
        return
    with path(run_id).open(encoding="utf-8", errors="replace") as log:
        while True:
            alive = is_alive(run_id)
            yield from (line.rstrip("\n") for line in log.readlines())
            if not alive or time.monotonic() > deadline:
                return
            time.sleep(0.05)
