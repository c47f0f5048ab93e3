"""What a project holds beside its snapshot when a run begins: ignored files, files past the limits, and modes."""

import os
import stat
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.workspace import identity, ignored, private, scan, trees
from ro.workspace.ignored import Found
from ro.workspace.scan import Limits, Scan
from ro.workspace.shadow import Shadow

COPIED = Limits(file_bytes=2**20, total_bytes=20 * 2**20)
MAX_COPIES = 2000
MAX_WATCHED_BYTES = scan.UNTRACKED.file_bytes
_KNOWN = "known"


class Item(NamedTuple):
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
    items: dict[str, Item]  # a file with a digest has a private copy
    uncovered: frozenset[str]  # the places that the snapshot left out
    watched: frozenset[str]  # paths that were looked at wherever they lie
    modes: dict[str, int]  # of files and folders, in the snapshot or not
    taken: int

    def lacked(self, path: str) -> bool:
        """Whether it is certain that nothing outside the snapshot had this path."""
        if path in self.items:
            return False
        if path in self.watched or not trees.is_within(path, self.uncovered):
            return True
        around = [self.items[folder] for folder in trees.parents(path) if folder in self.items]
        return bool(around) and (around[-1].is_listed or not around[-1].is_folder)


def take(store: Shadow, seen: Scan, hidden: Collection[str], watched: Collection[str]) -> Inventory:
    """Copy the small ignored files, and the `watched` ones whatever the total."""
    taken, uncovered = time.time_ns(), frozenset({*seen.ignored, *seen.skipped, *hidden})
    wanted = frozenset(path for path in watched if trees.is_within(path, uncovered))
    copier, items = _Copier(store), {}
    for found in _by_worth(list(survey(store.root, seen, {*hidden, *wanted}))):
        items[found.path] = item_of(store.root, found)._replace(
            digest=copier.copy(found, found.path in wanted)
        )
    copier.remember()
    modes = read_modes(store.root, [*items, *seen.permissions, *seen.empty_folders])
    return Inventory(dict(sorted(items.items())), uncovered, frozenset(watched), modes, taken)


def survey(root: Path, seen: Scan, also: Iterable[str]) -> Iterator[Found]:
    """What a scan left out. Nothing in a home folder, where that would be other programs' files and logins."""
    if not paths.holds_home(root):
        tops = [".git", *seen.ignored, *seen.skipped, *scan.reachable(root, also)]
        yield from ignored.walk(root, tops, seen.is_unwanted)


def item_of(root: Path, found: Found) -> Item:
    status = found.status
    born = identity.born(f"{root}/{found.path}", status)
    return Item(
        status.st_mode,
        status.st_ino,
        born,
        status.st_size,
        status.st_mtime_ns,
        found.is_listed,
        found.is_generated,
    )


def content(root: Path, path: str) -> bytes | None:
    """None for what cannot be read, or is too large to keep a copy of."""
    try:
        status = os.lstat(root / path)
        mode = scan.mode_of(status)
        return (
            scan.content(root / path, mode)
            if mode and status.st_size <= MAX_WATCHED_BYTES
            else None
        )
    except OSError:
        return None


def digest_now(root: Path, path: str) -> str:
    data = content(root, path)
    return "" if data is None else private.digest_of(data)


def read_modes(
    root: Path, files: Collection[str], unchanged_since: int | None = None
) -> dict[str, int]:
    """Those of these files and of the folders around them. Links have none."""
    direct = {path.rpartition("/")[0] for path in files} - {""}
    folders = direct.union(*map(trees.parents, direct))
    modes, prefix = {}, f"{root}/"
    for path in (*folders, *files):
        try:
            status = os.lstat(prefix + path)
        except OSError:
            continue
        if not stat.S_ISLNK(status.st_mode) and (
            unchanged_since is None or status.st_ctime_ns < unchanged_since
        ):
            modes[path] = status.st_mode
    return modes


def save(store: Shadow, run: str, inventory: Inventory) -> None:
    items = {path: tuple(item) for path, item in inventory.items.items()}
    private.save(store, f"{run}.inventory", (items, *inventory[1:]))


def load(store: Shadow, run: str) -> Inventory | None:
    if not (saved := private.load(store, f"{run}.inventory")):
        return None
    return Inventory({path: Item(*fields) for path, fields in saved[0].items()}, *saved[1:])


def _by_worth(found: list[Found]) -> list[Found]:
    """A file that stands alone, such as a `.env`, goes before a crowd of its kind, such as images or caches."""

    def kind(one: Found) -> tuple[str, str]:
        folder, _, name = one.path.rpartition("/")
        return folder, os.path.splitext(name)[1]

    crowds = Counter(map(kind, found))
    return sorted(found, key=lambda one: (crowds[kind(one)], one.status.st_size))


class _Copier:
    """Reads only the files that changed since the last run."""

    def __init__(self, store: Shadow) -> None:
        self._store, self._room = store, COPIED.total_bytes
        self._count = 0
        self._earlier: scan.Known = private.load(store, _KNOWN) or {}
        self._known: scan.Known = {}
        self._settled = time.time_ns() - scan.SETTLED_NANOSECONDS

    def copy(self, found: Found, is_watched: bool) -> str:
        """The digest of the copy, or "" if none was made."""
        limit = MAX_WATCHED_BYTES if is_watched else min(COPIED.file_bytes, self._room)
        if (
            found.is_folder
            or found.status.st_size > limit
            or (self._count >= MAX_COPIES and not is_watched)
        ):
            return ""
        version = scan.version_of(found.status)
        known_version, digest = self._earlier.get(found.path, ((), ""))
        if known_version != version or not private.holds(self._store, digest):
            if (data := content(self._store.root, found.path)) is None:
                return ""
            digest = private.digest_of(data)
            if private.read(self._store, digest) is None or not private.holds(self._store, digest):
                private.put(self._store, digest, data)
        if found.status.st_ctime_ns < self._settled:
            self._known[found.path] = version, digest
        if not is_watched:
            self._room -= found.status.st_size
            self._count += 1
        return digest

    def remember(self) -> None:
        if self._known != self._earlier:
            private.save(self._store, _KNOWN, self._known)
