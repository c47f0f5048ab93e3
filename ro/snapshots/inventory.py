"""What a project holds beside its snapshot when a run begins.

That is ignored files, files past the limits, and modes.
"""

import os
import stat
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.snapshots import filesystem, ignored, private_store, scan
from ro.snapshots.ignored import WalkedPath
from ro.snapshots.scan import FolderScan, HashCache, SizeLimits

COPIED = SizeLimits(file_bytes=2**20, total_bytes=20 * 2**20)
MAX_COPIES = 2000
MAX_WATCHED_BYTES = scan.UNTRACKED.file_bytes
_HASH_CACHE = "known"


class InventoryItem(NamedTuple):
    """A file, link or folder that no snapshot holds. Stored by position."""

    mode: int
    inode: int
    born: int
    size: int
    modified: int
    is_listed: bool
    is_generated: bool
    digest: str = ""  # empty for a folder, and for a file that was not read

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Inventory(NamedTuple):
    """All that lay outside a run's opening snapshot. Stored by position, until the run ends."""

    items: dict[str, InventoryItem]  # a file with a digest has a private copy
    uncovered: frozenset[str]  # the places that the snapshot left out
    watched: frozenset[str]  # paths that were looked at wherever they lie
    modes: dict[str, int]  # of files and folders, in the snapshot or not
    taken_ns: int

    def lacked(self, path: str) -> bool:
        """Whether it is certain that nothing outside the snapshot had this path."""
        if path in self.items:
            return False
        if path in self.watched or not trees.is_within(path, self.uncovered):
            return True
        for parent in reversed(trees.parents(path)):
            if parent in self.items:
                nearest = self.items[parent]
                return nearest.is_listed or not nearest.is_folder
        return False


def take_inventory(
    store: ObjectStore, scanned: FolderScan, hidden: Collection[str], watched: Collection[str]
) -> Inventory:
    """List what a scan left out. Copy the small files, and the `watched` whatever the total."""
    taken_ns = time.time_ns()
    uncovered = frozenset({*scanned.uncovered, *hidden})
    must_copy = {path for path in watched if trees.is_within(path, uncovered)}
    walked = list(walk_uncovered(store.root, scanned, {*hidden, *must_copy}))
    copier = _PrivateCopier(store)
    items = {}
    for found in _sort_by_worth(walked):
        item = make_item(store.root, found)
        digest = copier.copy(found, is_watched=found.path in must_copy)
        items[found.path] = item._replace(digest=digest)
    copier.save_hashes()
    modes = read_modes(store.root, [*items, *scanned.permissions, *scanned.empty_folders])
    return Inventory(dict(sorted(items.items())), uncovered, frozenset(watched), modes, taken_ns)


def walk_uncovered(root: Path, scanned: FolderScan, also: Iterable[str]) -> Iterator[WalkedPath]:
    """Yield what a scan left out, but not in a home folder: that has other programs' logins."""
    if not paths.contains_home(root):
        tops = [".git", *scanned.uncovered, *filesystem.filter_reachable(root, also)]
        yield from ignored.walk(root, tops, scanned.is_unwanted)


def make_item(root: Path, found: WalkedPath) -> InventoryItem:
    """Describe a path without reading its content."""
    status = found.status
    return InventoryItem(
        mode=status.st_mode,
        inode=status.st_ino,
        born=filesystem.read_birth_time(f"{root}/{found.path}", status),
        size=status.st_size,
        modified=status.st_mtime_ns,
        is_listed=found.is_listed,
        is_generated=found.is_generated,
    )


def hash_file(root: Path, path: str) -> str:
    """Return the digest of a file as it is now, or "" if it is unreadable or too large."""
    data = _read_small_file(root / path)
    if data is None:
        return ""
    return private_store.hash_content(data)


def read_modes(
    root: Path, files: Collection[str], unchanged_since: int | None = None
) -> dict[str, int]:
    """Return the modes of these files and of the folders around them. Links have none."""
    folders = {path.rpartition("/")[0] for path in files} - {""}
    folders |= trees.all_parents(folders)
    prefix = f"{root}/"
    modes = {}
    for path in (*folders, *files):
        try:
            status = os.lstat(prefix + path)
        except OSError:
            continue
        if stat.S_ISLNK(status.st_mode):
            continue
        if unchanged_since is None or status.st_ctime_ns < unchanged_since:
            modes[path] = status.st_mode
    return modes


def save_inventory(store: ObjectStore, run: str, inventory: Inventory) -> None:
    items = {path: tuple(item) for path, item in inventory.items.items()}
    private_store.save_value(store, f"{run}.inventory", (items, *inventory[1:]))


def load_inventory(store: ObjectStore, run: str) -> Inventory | None:
    saved = private_store.load_value(store, f"{run}.inventory")
    if not saved:
        return None
    items, *other_fields = saved
    return Inventory({path: InventoryItem(*row) for path, row in items.items()}, *other_fields)


def delete_inventory(store: ObjectStore, run: str) -> None:
    private_store.locate(store, f"{run}.inventory").unlink(missing_ok=True)


def _read_small_file(path: Path) -> bytes | None:
    try:
        status = os.lstat(path)
        mode = filesystem.git_mode(status)
        if not mode or status.st_size > MAX_WATCHED_BYTES:
            return None
        return filesystem.read_content(path, mode)
    except OSError:
        return None


def _sort_by_worth(walked: list[WalkedPath]) -> list[WalkedPath]:
    """Put a file that stands alone, such as a `.env`, before a crowd such as images or caches."""

    def folder_and_suffix(found: WalkedPath) -> tuple[str, str]:
        folder, _, name = found.path.rpartition("/")
        return folder, os.path.splitext(name)[1]

    crowds = Counter(map(folder_and_suffix, walked))
    return sorted(
        walked, key=lambda found: (crowds[folder_and_suffix(found)], found.status.st_size)
    )


class _PrivateCopier:
    """Copies files within the limits. It reads only those that changed since the last run."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._bytes_left = COPIED.total_bytes
        self._copies_left = MAX_COPIES
        self._earlier_hashes: HashCache = private_store.load_value(store, _HASH_CACHE) or {}
        self._hashes: HashCache = {}
        self._settled_before = time.time_ns() - scan.SETTLED_NANOSECONDS

    def copy(self, found: WalkedPath, is_watched: bool) -> str:
        """Return the digest of the copy, or "" if none was made."""
        size = found.status.st_size
        if found.is_folder or not self._has_room(size, is_watched):
            return ""
        version = filesystem.file_version(found.status)
        earlier_version, digest = self._earlier_hashes.get(found.path, ((), ""))
        if earlier_version != version or not private_store.has_copy(self._store, digest):
            data = _read_small_file(self._store.root / found.path)
            if data is None:
                return ""
            digest = private_store.write_copy(self._store, data)
        if found.status.st_ctime_ns < self._settled_before:
            self._hashes[found.path] = (version, digest)
        if not is_watched:
            self._bytes_left -= size
            self._copies_left -= 1
        return digest

    def save_hashes(self) -> None:
        if self._hashes != self._earlier_hashes:
            private_store.save_value(self._store, _HASH_CACHE, self._hashes)

    def _has_room(self, size: int, is_watched: bool) -> bool:
        if is_watched:
            return size <= MAX_WATCHED_BYTES
        return self._copies_left > 0 and size <= min(COPIED.file_bytes, self._bytes_left)
