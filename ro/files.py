"""Reading and writing other people's files without harming them."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ro import paths
from ro.errors import UNAVAILABLE, RoError

MAX_TEXT_BYTES = 64 * 2**20
LOCK_POLL_SECONDS = 0.05


def read_text(path: Path) -> str:
    """Text to show or send: no BOM, LF line ends, bad bytes replaced. Never write it back."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise RoError(f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MB, the most that ro reads as text.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays in `folder` once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def is_own_file(path: Path, folder: Path) -> bool:
    """Whether `path` is a regular file that a repository at `folder` may make us read."""
    return os.path.isfile(path) and is_inside(path, folder)


def write(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace a file all at once. A link stays a link, and an existing file keeps its mode."""
    target = Path(os.path.realpath(path))
    kept_mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if kept_mode is not None and not kept_mode & stat.S_IWUSR:
        raise RoError(f"{target} is read-only. Make it writable and try again.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".ro-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if kept_mode is not None:
                os.fchmod(file.fileno(), kept_mode)
            file.write(data)
        draft.replace(target)
    except OSError as error:
        error.filename = str(target)  # the draft's name would mean nothing to the user
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(name: str, deadline: float | None = None, holder: str = "another ro") -> Iterator[None]:
    """Hold the lock of this name against other processes and threads. A crash releases it.

    `deadline` ends the wait for it, on the monotonic clock.
    """
    with open(paths.state_dir("locks") / name, "a") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if deadline is None else fcntl.LOCK_NB))
                break
            except BlockingIOError:
                if deadline is not None and time.monotonic() >= deadline:
                    raise RoError(
                        f"The time ran out while waiting for {holder}. See `ro status`.", UNAVAILABLE
                    ) from None
                time.sleep(LOCK_POLL_SECONDS)
        yield


def key_for(path: Path) -> str:
    """A short name that stands for `path` in our own folders."""
    import hashlib

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
