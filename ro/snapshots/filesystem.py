"""Looking at files and folders without following links, and removing our own."""

import os
import shutil
import stat
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ro.git import trees

# A value that changes whenever the file does. Empty for a file that is missing or not known.
FileVersion = tuple[int, ...]


def file_version(status: os.stat_result) -> FileVersion:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def git_mode(status: os.stat_result) -> int:
    """Return the mode that git would record, or 0 for what is neither a file nor a link."""
    if stat.S_ISLNK(status.st_mode):
        return trees.LINK
    if not stat.S_ISREG(status.st_mode):
        return 0
    return trees.EXECUTABLE if status.st_mode & stat.S_IXUSR else trees.FILE


def read_content(path: str | Path, mode: int) -> bytes:
    """Return a file's bytes, or a link's target."""
    if mode == trees.LINK:
        return os.fsencode(os.readlink(path))
    return Path(path).read_bytes()


def list_names(folder: str | Path, limit: int) -> list[str]:
    """Return up to `limit` of the names in a folder, which may be huge."""
    with os.scandir(folder) as entries:
        return [entry.name for entry in islice(entries, max(limit, 0))]


def is_folder(path: str | Path) -> bool:
    """Whether this is a folder. A link to one does not count."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def is_reachable(root: Path, path: str) -> bool:
    """Whether the way to this path leads through real folders only."""
    return all(is_folder(root / folder) for folder in trees.parents(path))


def is_reachable_folder(root: Path, path: str) -> bool:
    """Whether this is a real folder, and the way to it leads through real folders only."""
    return is_reachable(root, f"{path}/")


def filter_reachable(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the paths that are reachable, looking at each folder once."""
    can_enter = cache(lambda folder: not folder or is_reachable_folder(root, folder))
    return [path for path in paths if can_enter(path.rpartition("/")[0])]


def stat_file(root: Path, path: str) -> os.stat_result | None:
    """Return the status of a file or link. None if it is missing, a folder, or behind a link."""
    if not is_reachable(root, path) or is_folder(root / path) or not os.path.lexists(root / path):
        return None
    return os.lstat(root / path)


def remove(path: Path) -> None:
    """Remove a file or a folder of ours, even where a tool has made parts of it read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        with suppress(OSError):
            _make_folders_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def _make_folders_writable(top: Path) -> None:
    top.chmod(0o700)
    for parent, names, _ in os.walk(top):
        for name in names:
            folder = Path(parent, name)
            if not folder.is_symlink():
                folder.chmod(0o700)


_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")  # of `struct statx`, the mask and the birth time


def read_birth_time(path: str | Path, status: os.stat_result) -> int:
    """Return when a file was made, in nanoseconds, or 0 if that is unknown.

    An inode's number alone does not identify a file, since it is soon used again.
    """
    if sys.platform != "linux":
        return int(getattr(status, "st_birthtime", 0) * 10**9)
    statx = _load_statx()
    mask, seconds, nanoseconds = _STATX.unpack(statx(os.fsencode(path)))
    if not mask & _STATX_BTIME:
        return 0
    return int(seconds * 10**9 + nanoseconds)


@cache
def _load_statx() -> Callable[[bytes], bytes]:
    """Wrap a call that Python lacks. Where it fails or is missing, the result is all zeros."""
    try:
        import ctypes

        function = ctypes.CDLL(None).statx
    except (ImportError, OSError, AttributeError):
        return lambda path: bytes(_STATX.size)

    def statx(path: bytes) -> bytes:
        result = ctypes.create_string_buffer(_STATX.size)
        function(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result)
        return result.raw

    return statx
