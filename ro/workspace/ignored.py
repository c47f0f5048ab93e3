"""Looking into what git ignores, short of dependencies and build output."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro.workspace import project, scan

MAX_ENTRIES = 5000
MAX_FOLDER_ENTRIES = 2000
# These are build folders at the top of a project or a package. Deeper down, `build` can be a folder of sources.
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
    }
    | {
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
# Postgres, MySQL, MariaDB, MongoDB, and LevelDB or RocksDB. Single files put back into one would corrupt it.
_DATABASE_MARKS = frozenset({"PG_VERSION", "ibdata1", "aria_log_control", "WiredTiger", "CURRENT"})
_PACKAGE_MARKS = ("package.json", "CMakeLists.txt", "Makefile", *project.MANIFESTS)
_TRANSIENT_SUFFIXES = (".pyc", ".o", ".class", ".pid", ".swp")


class Found(NamedTuple):
    path: str
    status: os.stat_result
    is_listed: bool = False  # a folder whose contents follow
    is_generated: bool = False  # a folder of dependencies or build output

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


def walk(root: Path, tops: Iterable[str], is_unwanted: Callable[[str], bool]) -> Iterator[Found]:
    """These files, links and folders and what is in them, a level at a time, so that the limit cuts what is deepest."""
    given = set(tops)
    level, room = sorted(given), MAX_ENTRIES
    while level:
        below: list[str] = []
        for path in level:
            if (
                is_unwanted(path)
                or path.endswith(_TRANSIENT_SUFFIXES)
                or not (found := look_at(root, path))
            ):
                continue
            if found.is_folder:
                found, names = _open(root, found, min(room, MAX_FOLDER_ENTRIES))
                below += [
                    f"{path}/{name}" for name in sorted(names) if f"{path}/{name}" not in given
                ]
                room -= len(names)
            yield found
        level = below


def look_at(root: Path, path: str) -> Found | None:
    """None for what is missing, and for a socket or the like."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    return Found(path, status) if scan.mode_of(status) or stat.S_ISDIR(status.st_mode) else None


def is_generated(root: Path, folder: str) -> bool:
    """Going by its name and place."""
    parent, _, name = folder.rpartition("/")
    if name in scan.DEPENDENCY_FOLDERS or name in _TOOL_FOLDERS or name.endswith(".egg-info"):
        return True
    if name not in BUILD_FOLDERS:
        return False
    return not parent or any(os.path.exists(root / parent / mark) for mark in _PACKAGE_MARKS)


def database_of(path: str) -> str | None:
    """The SQLite file that this one belongs to. An old log beside a newer database would corrupt it."""
    return path.rpartition("-")[0] if path.endswith(("-wal", "-shm", "-journal")) else None


def _open(root: Path, folder: Found, room: int) -> tuple[Found, list[str]]:
    if is_generated(root, folder.path):
        return folder._replace(is_generated=True), []
    try:
        with os.scandir(root / folder.path) as entries:
            names = [entry.name for entry, _ in zip(entries, range(room + 1), strict=False)]
    except OSError:
        return folder, []
    if marks := _TOOL_FOLDER_MARKS.intersection(names):
        return folder._replace(is_generated=marks != {".git"}), []
    if len(names) > room or not _DATABASE_MARKS.isdisjoint(names):
        return folder, []
    return folder._replace(is_listed=True), names
