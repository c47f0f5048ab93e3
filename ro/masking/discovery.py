"""Finds a project's secret files, whether git ignores them or not.

Listings are cached, and a folder is listed again only once its modification time has changed.
"""

import os
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.masking import cache

MAX_FOLDERS = 20_000  # those nearest to the top
MAX_ENTRIES = 20_000  # of one folder
# A younger folder could change again without its time showing it.
MIN_AGE_NANOSECONDS = 2 * 10**9
_UNKNOWN_TIME = -1
_SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", "node_modules", "bower_components", "site-packages", "__pycache__"}
)
# A folder that holds one of these belongs to a tool.
_TOOL_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")

# These two are plain tuples because they are cached with `marshal`.
# A folder's modification time, its subfolders and its secret files.
Listing = tuple[int, list[str], list[str]]
# The size and modification time of each inode, which a rename keeps.
Identities = dict[int, tuple[int, int]]


class SecretFileSearch(NamedTuple):
    secret_files: list[Path]  # those nearest to the top first
    folder_names: set[str]


def find_secret_files(root: Path) -> SecretFileSearch:
    """Find the files that have a secret file's name, or had one when they were last seen."""
    old_listings, old_identities = cache.load(root, "folders", ({}, {}))
    listings = _walk(root, old_listings, old_identities)
    files = [root / folder / name for folder, (_, _, names) in listings.items() for name in names]
    identities: Identities = {}
    for file in files:
        with suppress(OSError):
            status = file.lstat()
            identities[status.st_ino] = (status.st_size, status.st_mtime_ns)
    if listings != old_listings or identities != old_identities:
        cache.save(root, "folders", (listings, identities))
    folder_names = "".join(listings).split("/")
    return SecretFileSearch(files, {root.name, *folder_names})


def _walk(root: Path, cached: dict[str, Listing], identities: Identities) -> dict[str, Listing]:
    """Return each folder's listing by its path in the project, which is empty or ends in `/`."""
    listings: dict[str, Listing] = {}
    waiting = deque([""])
    # Home is no project, and holds the CLIs' logins.
    max_folders = 1 if paths.contains_home(root) else MAX_FOLDERS
    newest_trusted = time.time_ns() - MIN_AGE_NANOSECONDS
    top = str(root)
    while waiting and len(listings) < max_folders:
        folder = waiting.popleft()
        listed_at, subfolders, names = cached.get(folder) or (_UNKNOWN_TIME, [], [])
        try:
            changed_at = os.stat(f"{top}/{folder}").st_mtime_ns
            if listed_at != changed_at:
                subfolders, names = _list_folder(top, folder, names, identities)
        except OSError:
            continue
        if changed_at >= newest_trusted:
            changed_at = _UNKNOWN_TIME
        listings[folder] = (changed_at, subfolders, names)
        waiting += subfolders
    return listings


def _list_folder(
    top: str, folder: str, old_names: list[str], identities: Identities
) -> tuple[list[str], list[str]]:
    """Return a folder's subfolders and the names of its secret files."""
    from ro.masking import file_names  # not needed while the cache is current

    subfolders = []
    names = []
    with os.scandir(f"{top}/{folder}") as entries:
        for entry in islice(entries, MAX_ENTRIES):
            if folder and entry.name in _TOOL_MARKERS:
                return [], []
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _SKIPPED_FOLDERS:
                    subfolders.append(f"{folder}{entry.name}/")
            elif (
                file_names.is_secret(folder + entry.name)
                or entry.name in old_names
                or _was_renamed(entry, identities)
            ):
                names.append(entry.name)
    return sorted(subfolders), sorted(names)


def _was_renamed(entry: os.DirEntry[str], identities: Identities) -> bool:
    if entry.inode() not in identities:
        return False
    status = entry.stat(follow_symlinks=False)
    return identities[entry.inode()] == (status.st_size, status.st_mtime_ns)
