"""A run's log of progress. Its worker holds a lock on the file, which is how others know it lives."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ro import paths

MAX_BYTES = 4 * 2**20


def path(run_id: str) -> Path:
    return paths.state_dir("logs") / f"{run_id}.log"


def claim(run_id: str) -> int:
    """Create the log and return its locked descriptor. The lock lasts while any process has that open."""
    descriptor = os.open(path(run_id), os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def append(descriptor: int, line: str) -> None:
    data, size = f"{line}\n".encode(), os.fstat(descriptor).st_size
    if size < MAX_BYTES:
        os.write(
            descriptor, data + (b"(the log is full)\n" if size + len(data) >= MAX_BYTES else b"")
        )


def touch(run_id: str) -> None:
    """Note a sign of life, which takes no room on the disk."""
    with suppress(FileNotFoundError):
        os.utime(path(run_id))


def last_touched(run_id: str) -> int:
    """In nanoseconds, or 0 if the log is gone."""
    with suppress(FileNotFoundError):
        return path(run_id).stat().st_mtime_ns
    return 0


def is_alive(run_id: str) -> bool:
    try:
        with path(run_id).open("rb") as log:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def tail(run_id: str, count: int) -> list[str]:
    log = path(run_id)
    return (
        log.read_text(encoding="utf-8", errors="replace").split("\n")[-count - 1 : -1]
        if log.exists()
        else []
    )


def follow(run_id: str, deadline: float) -> Iterator[str]:
    """Each line from the start, as it comes, until the worker ends or the deadline passes."""
    if not path(run_id).exists():
        return
    with path(run_id).open(encoding="utf-8", errors="replace") as log:
        while True:
            alive = is_alive(run_id)
            yield from (line.rstrip("\n") for line in log.readlines())
            if not alive or time.monotonic() > deadline:
                return
            time.sleep(0.05)
