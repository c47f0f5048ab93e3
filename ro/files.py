"""Safe reads, atomic writes, locks and pruning of old files."""

import fcntl
import json
import math
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ro import paths
from ro.errors import UNAVAILABLE, RoError
from ro.process import clock

MAX_TEXT_BYTES = 64 * 2**20
LOCK_POLL_SECONDS = 0.05
DRAFTS = f".ro-{'[0-9a-f]' * 12}.tmp"


def read_text(path: Path) -> str:
    """Read text to show or send: no BOM, LF line ends, bad bytes replaced. Never write it back."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise RoError(
            f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MB, the most that ro reads as text."
        )
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_settings(path: Path) -> Any:
    """Read a TOML or JSON file, which may be missing or blank. Raise ValueError if it is bad."""
    text = read_text(path) if path.is_file() else ""
    if not text.strip():
        return {}
    if path.suffix == ".toml":
        import tomllib

        return tomllib.loads(text)
    return json.loads(text.rstrip())


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays in `folder` once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def is_own_file(path: Path, folder: Path) -> bool:
    """Whether `path` is a regular file that a repository at `folder` may make us read."""
    return os.path.isfile(path) and is_inside(path, folder)


def write(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace a file all at once. A link stays a link, and an existing file keeps its mode."""
    target, kept_mode = _destination(path)
    if kept_mode is not None and not kept_mode & stat.S_IWUSR:
        raise RoError(f"{target} is read-only. Make it writable and try again.")
    draft = draft_beside(target)
    try:
        with open(_create(draft, mode), "wb") as file:
            if kept_mode is not None:
                os.fchmod(file.fileno(), kept_mode)
            file.write(data)
        draft.replace(target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            error.filename = str(target)  # the draft's name would mean nothing to the user
        raise


def draft_beside(path: Path) -> Path:
    """A name for what will be renamed to `path`. DRAFTS matches it, and it holds our pid."""
    return path.with_name(f".ro-{os.getpid():06x}{os.urandom(3).hex()}.tmp")


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts of processes that have ended. A live one is about to rename its own."""
    for draft in folder.glob(DRAFTS):
        import psutil  # slow to load, and drafts are rare

        writer = int(draft.name.removeprefix(".ro-")[:6], 16)
        if not psutil.pid_exists(writer):
            draft.unlink(missing_ok=True)


def _destination(path: Path) -> tuple[Path, int | None]:
    """The file that writing to `path` replaces, and its mode if it exists."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            path = Path(os.path.realpath(path))
            mode = os.stat(path).st_mode
    except FileNotFoundError:
        return path, None
    return path, stat.S_IMODE(mode)


def _create(file: Path, mode: int) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        return os.open(file, flags, mode)
    except FileNotFoundError:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError:  # a link on the way leads to a folder that is still to be made
            os.makedirs(os.path.realpath(file.parent), exist_ok=True)
        return os.open(file, flags, mode)


@contextmanager
def locked(name: str, deadline: float | None = None, holder: str = "another ro") -> Iterator[None]:
    """Hold the lock of this name against other processes and threads. A crash releases it.

    `deadline` ends the wait for it, on `clock.now()`.
    """
    mode = fcntl.LOCK_EX if deadline is None else fcntl.LOCK_EX | fcntl.LOCK_NB
    with open(paths.state_dir("locks") / name, "a") as lock:
        while True:
            try:
                fcntl.flock(lock, mode)
                break
            except BlockingIOError:
                if deadline is not None and clock.now() >= deadline:
                    raise RoError(
                        f"The time ran out while waiting for {holder}. See `ro status`.",
                        UNAVAILABLE,
                    ) from None
                time.sleep(LOCK_POLL_SECONDS)
        yield


def is_locked(path: Path) -> bool:
    """Whether some process holds an exclusive lock on this file."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def prune_folder(
    folder: Path,
    max_age: float,
    max_bytes: float = math.inf,
    keep: Callable[[Path], bool] = lambda path: False,
) -> None:
    """Delete a folder's entries that are older than `max_age` seconds, unless `keep` says so.

    The newest entries are kept up to `max_bytes`. Another ro may be pruning at the same time.
    """
    statuses = {}
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            statuses[path] = path.lstat()
    oldest_kept = time.time() - max_age
    total_bytes = 0
    for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime):
        total_bytes += status.st_size
        if (status.st_mtime >= oldest_kept and total_bytes <= max_bytes) or keep(path):
            continue
        if stat.S_ISDIR(status.st_mode):
            import shutil

            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def hash_path(path: Path) -> str:
    """A short name that stands for `path` in our own folders."""
    import hashlib

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
