"""Finding a project's secret files, ignored or not. A folder is listed again only once its time has changed."""

import os
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.secrets import caches

MAX_FOLDERS = 20_000  # the nearest to the top
MAX_ENTRIES = 20_000  # of one folder
SETTLED_NANOSECONDS = 2 * 10**9  # a younger folder could change again without its time showing it
_NOT_ENTERED = frozenset(
    {".git", ".hg", "node_modules", "bower_components", "site-packages", "__pycache__"}
)
_MARKS_OF_A_TOOL = ("pyvenv.cfg", "CACHEDIR.TAG")

Listing = tuple[int, list[str], list[str]]  # a folder's time, its folders and its secret files
Identities = dict[int, tuple[int, int]]  # the size and time of each inode, which a rename keeps


class Survey(NamedTuple):
    secret_files: list[Path]  # the nearest to the top first
    folder_names: set[str]


def survey(root: Path) -> Survey:
    """Secret files go by their names, or by the names that they had when they were last seen."""
    earlier, identities = caches.load(root, "folders", ({}, {}))
    listings = _walk(root, earlier, identities)
    found = [root / folder / name for folder, (_, _, names) in listings.items() for name in names]
    present: Identities = {}
    for file in found:
        with suppress(OSError):
            status = file.lstat()
            present[status.st_ino] = (status.st_size, status.st_mtime_ns)
    if (listings, present) != (earlier, identities):
        caches.save(root, "folders", (listings, present))
    return Survey(found, {root.name, *"".join(listings).split("/")})


def _walk(root: Path, earlier: dict[str, Listing], identities: Identities) -> dict[str, Listing]:
    """By each folder's path in the project, which is empty or ends in a slash."""
    listings: dict[str, Listing] = {}
    waiting = deque([""])
    most = (
        1 if paths.contains_home(root) else MAX_FOLDERS
    )  # home is no project, and holds the CLIs' logins
    settled = time.time_ns() - SETTLED_NANOSECONDS
    top = str(root)
    while waiting and len(listings) < most:
        folder = waiting.popleft()
        try:
            changed = os.stat(f"{top}/{folder}").st_mtime_ns
            listed, inner, names = earlier.get(folder) or (-1, [], [])
            if listed != changed:
                inner, names = _list(top, folder, names, identities)
        except OSError:
            continue
        listings[folder] = (changed if changed < settled else -1, inner, names)
        waiting += inner
    return listings


def _list(
    top: str, folder: str, earlier: list[str], identities: Identities
) -> tuple[list[str], list[str]]:
    from ro.secrets import file_names

    inner, names = [], []
    with os.scandir(f"{top}/{folder}") as entries:
        for entry in islice(entries, MAX_ENTRIES):
            if folder and entry.name in _MARKS_OF_A_TOOL:
                return [], []
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NOT_ENTERED:
                    inner.append(f"{folder}{entry.name}/")
            elif (
                file_names.is_secret(folder + entry.name)
                or entry.name in earlier
                or _was_renamed(entry, identities)
            ):
                names.append(entry.name)
    return sorted(inner), sorted(names)


def _was_renamed(entry: os.DirEntry[str], identities: Identities) -> bool:
    if entry.inode() not in identities:
        return False
    status = entry.stat(follow_symlinks=False)
    return identities[entry.inode()] == (status.st_size, status.st_mtime_ns)
