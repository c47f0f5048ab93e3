"""Walking what git ignores, short of dependencies and build output."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import ecosystems
from ro.snapshots import filesystem, scan

MAX_ENTRIES = 5000
MAX_FOLDER_ENTRIES = 2000
# These are build folders at the top of a project or a package. Deeper down, `build` can be a folder
# of sources.
BUILD_FOLDERS = frozenset(
    {
        "build",
        "_build",
        "dist",
        "out",
        "target",
        "bin",
        "obj",
        "vendor",
        "deps",
        "Pods",
        "coverage",
        "htmlcov",
    }
)
_TOOL_FOLDERS = frozenset(
    {
        ".git",
        ".cache",
        ".gradle",
        ".next",
        ".nuxt",
        ".output",
        ".svelte-kit",
        ".angular",
        ".turbo",
        ".parcel-cache",
        ".dart_tool",
        ".build",
        ".yarn",
        ".pnpm-store",
        ".nyc_output",
        ".eggs",
        "DerivedData",
        "site-packages",
    }
)
_TOOL_FOLDER_MARKS = frozenset(
    {".git", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"}
)
# Postgres, MySQL, MariaDB, MongoDB, and LevelDB or RocksDB. Single files put back into one would
# corrupt it.
_DATABASE_MARKS = frozenset({"PG_VERSION", "ibdata1", "aria_log_control", "WiredTiger", "CURRENT"})
_PACKAGE_MARKS = ("CMakeLists.txt", "Makefile", *ecosystems.MANIFESTS)
_TRANSIENT_SUFFIXES = (".pyc", ".o", ".class", ".pid", ".swp")


class WalkedPath(NamedTuple):
    """A file, link or folder that a walk came upon."""

    path: str
    status: os.stat_result
    is_listed: bool = False  # a folder whose contents follow
    is_generated: bool = False  # a folder of dependencies or build output

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


def walk(
    root: Path, tops: Iterable[str], is_unwanted: Callable[[str], bool]
) -> Iterator[WalkedPath]:
    """Yield these files, links and folders, and what is in them.

    It goes a level at a time, so that the limit cuts what is deepest.
    """
    given = set(tops)
    level = sorted(given)
    room = MAX_ENTRIES
    while level:
        next_level: list[str] = []
        for path in level:
            if is_unwanted(path) or path.endswith(_TRANSIENT_SUFFIXES):
                continue
            found = stat_path(root, path)
            if not found:
                continue
            if found.is_folder:
                found, names = _open_folder(root, found, min(room, MAX_FOLDER_ENTRIES))
                children = [f"{path}/{name}" for name in sorted(names)]
                next_level += [child for child in children if child not in given]
                room -= len(names)
            yield found
        level = next_level


def stat_path(root: Path, path: str) -> WalkedPath | None:
    """Look at one path. None for what is missing, and for a socket or the like."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    if filesystem.git_mode(status) or stat.S_ISDIR(status.st_mode):
        return WalkedPath(path, status)
    return None


def is_generated(root: Path, folder: str) -> bool:
    """Whether a folder's name and place mark it as dependencies or build output."""
    parent, _, name = folder.rpartition("/")
    if name in scan.DEPENDENCY_FOLDERS or name in _TOOL_FOLDERS or name.endswith(".egg-info"):
        return True
    if name not in BUILD_FOLDERS:
        return False
    return not parent or any(os.path.exists(root / parent / mark) for mark in _PACKAGE_MARKS)


def find_database(path: str) -> str | None:
    """Return the SQLite file whose log this is. An old log would corrupt a newer database."""
    if path.endswith(("-wal", "-shm", "-journal")):
        return path.rpartition("-")[0]
    return None


def _open_folder(root: Path, folder: WalkedPath, room: int) -> tuple[WalkedPath, list[str]]:
    """Return the folder with what was learnt about it, and the names in it that are to follow."""
    if is_generated(root, folder.path):
        return folder._replace(is_generated=True), []
    try:
        names = filesystem.list_names(root / folder.path, room + 1)
    except OSError:
        return folder, []
    marks = _TOOL_FOLDER_MARKS.intersection(names)
    if marks:
        is_just_a_clone = marks == {".git"}
        return folder._replace(is_generated=not is_just_a_clone), []
    if len(names) > room or not _DATABASE_MARKS.isdisjoint(names):
        return folder, []
    return folder._replace(is_listed=True), names
