"""Working out a run's extras, from its inventory and the project as it is now."""

import os
import re
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference
from ro.snapshots import extras, filesystem, ignored, inventory, private_store, scan
from ro.snapshots.extras import ChangesOutsideTrees, IgnoredEdit, IgnoredMove, ModeChange
from ro.snapshots.inventory import Inventory, InventoryItem
from ro.snapshots.scan import FolderScan

_MAY_BE_LAST_COPY = "it may be the only copy of an ignored file as it was"
_SUBMODULE_MOVED = "git checked out or moved a submodule here, and only git can take that back"


class ExtrasFinder:
    """Compares the inventory from before a run with the scan at its end.

    `differences` are those between the run's trees, and `written` the files that its edit tools
    wrote.
    """

    def __init__(
        self,
        store: ObjectStore,
        before: Inventory,
        scanned: FolderScan,
        differences: list[TreeDifference],
        written: Collection[str],
    ) -> None:
        self._store = store
        self._root = store.root
        self._before = before
        self._scanned = scanned
        self._differences = differences
        self._written = written
        self._extras = extras.make_empty()
        # Where ignored files and folders were moved to.
        self._private: set[str] = set()
        self._in_old_tree = {path for path, old, _ in differences if old}
        self._hidden = {*scanned.ignored, *before.uncovered}
        self._now = self._list_current_items()

    def find(
        self, old_tree: str, new_tree: str, list_suspects: Callable[[], Iterable[str]]
    ) -> ChangesOutsideTrees:
        """Return the extras. Modes are read again only for the suspects and for what changed."""
        self._find_moves()
        self._find_edits()
        self._find_new_files(old_tree, new_tree)
        self._find_modes(list_suspects())
        self._extras.left.update(dict.fromkeys(self._find_last_copies(), _MAY_BE_LAST_COPY))
        self._find_new_repositories()
        return self._extras

    def list_private_files(self) -> list[str]:
        """After `find`, return the new tree's files that were ignored before, wherever they lie."""
        found = []
        for path, old, new in self._differences:
            was_uncovered = not old and trees.is_within(path, self._before.uncovered)
            if new and (was_uncovered or trees.is_within(path, self._private)):
                found.append(path)
        return found

    def _list_current_items(self) -> dict[str, InventoryItem]:
        """Look at all that is outside the snapshot, was so before, or differs between the trees."""
        written = [path for path in self._written if trees.is_within(path, self._hidden)]
        walk = inventory.walk_uncovered(self._root, self._scanned, written)
        walked = {found.path: found for found in walk}
        others = set(self._before.items)
        if others:  # or else nothing can have moved into the tree
            changed = [path for path, _, new in self._differences if new]
            others.update(changed, trees.all_parents(changed))
        for path in filesystem.filter_reachable(self._root, others - walked.keys()):
            found = ignored.stat_path(self._root, path)
            if found:
                walked[path] = found._replace(is_listed=found.is_folder)
        return {path: inventory.make_item(self._root, found) for path, found in walked.items()}

    def _find_moves(self) -> None:
        displaced = {path: item for path, item in self._now.items() if not self._is_in_place(path)}
        targets = _MoveTargets(displaced)
        moved: set[str] = set()
        for origin, old in sorted(self._before.items.items()):
            if self._is_in_place(origin) or trees.is_within(origin, moved):
                continue
            destination = targets.claim(origin, old, is_gone=origin not in self._now)
            if not destination:
                continue
            if old.is_listed and not self._is_unlisted_folder(destination):
                continue  # its files are followed one by one
            self._private.add(destination)
            if destination in self._written and old.digest and self._is_new(destination):
                continue  # the edit must go too, so the file comes back from its copy
            # An editor that saves, or a log that rotates, also renames the old file. Their new one
            # must stay, so only what the run wrote is a successor.
            successor = ""
            if origin in self._now and origin in self._written:
                successor = inventory.hash_file(self._root, origin)
            self._extras.moves.append(IgnoredMove(origin, destination, old.is_folder, successor))
            moved.add(origin)

    def _find_edits(self) -> None:
        origins = {move.origin for move in self._extras.moves}
        destinations = {move.destination for move in self._extras.moves}
        # Only ro's own changes watch files, and they remove no folder that holds anything else.
        emptied = trees.all_parents(self._before.watched)
        for path, old in self._before.items.items():
            if old.is_listed or trees.is_within(path, origins):
                continue
            if old.is_folder and path in emptied:
                continue
            new = self._now.get(path)
            if not new or new.is_folder != old.is_folder or trees.is_within(path, destinations):
                self._record_removal(path, old)
            elif not old.is_folder and _looks_rewritten(old, new):
                self._record_rewrite(path, old, self._hash_item(path))

    def _find_new_files(self, old_tree: str, new_tree: str) -> None:
        """Find the ignored files that edit tools wrote, or that only the run's own rules hide."""
        moved = set(extras.list_moved_paths(self._extras.moves))
        hidden = self._hidden | self._private
        new = []
        for path, item in self._now.items():
            is_hidden = trees.is_within(path, hidden) and not trees.is_within(path, moved)
            if is_hidden and self._is_new(path) and not item.is_listed:
                new.append(path)

        by_the_run = {path for path in new if path in self._written}
        if any(os.path.basename(found.path) == ".gitignore" for found in self._differences):
            folders = {path for path in new if self._now[path].is_folder}
            ignored_before = _find_ignored_in_tree(self._store, old_tree, new, folders)
            ignored_now = _find_ignored_in_tree(self._store, new_tree, new, folders)
            by_the_run |= ignored_now - ignored_before

        for path in _drop_files_of_tree(self._store, old_tree, sorted(by_the_run)):
            if os.path.basename(path) == ".git" and path not in self._written:
                continue
            item = self._hash_item(path)
            if item.digest:
                self._extras.edits[path] = IgnoredEdit(None, item)
            else:
                self._extras.left[path] = "it is new, but no snapshot covers it"

    def _find_modes(self, suspects: Iterable[str]) -> None:
        old_modes = self._before.modes
        moves = self._extras.moves
        rewritten = {found.path for found in self._differences}
        rewritten.update(self._extras.edits, (move.destination for move in moves))
        rewritten |= trees.all_parents(rewritten)
        candidates = old_modes.keys() & {*suspects, *rewritten, *self._before.items}

        reachable = filesystem.filter_reachable(self._root, candidates)
        new_modes = inventory.read_modes(self._root, reachable)
        new_modes |= {move.origin: self._now[move.destination].mode for move in moves}
        gone_whole = {move.origin for move in moves if move.is_folder} | set(self._extras.lost)
        for path in candidates:
            old = old_modes[path]
            new = new_modes.get(path, 0)
            if new == old and path not in rewritten:
                continue
            if stat.S_IFMT(new) != stat.S_IFMT(old):
                new = 0
            if new or not trees.is_within(path, gone_whole):
                self._extras.modes[path] = ModeChange(old, new)

        for path in self._scanned.empty_folders:
            if path not in old_modes and self._before.lacked(path):
                self._extras.new_folders.append(path)

    def _find_last_copies(self) -> list[str]:
        """Find new files that may be backups of what the run destroyed and no snapshot holds.

        They are told by their names.
        """
        items = self._before.items
        changed = [path for path in self._extras.left if path in items and not items[path].digest]
        lost = [path for path in self._extras.lost if not items[path].is_generated]
        folders = trees.all_parents(lost) & self._before.uncovered
        lost_names = {os.path.basename(path) for path in lost}
        stems = {_stem(path) for path in (*changed, *lost, *folders) if not path.endswith(".log")}

        added = [path for path, old, _ in self._differences if not old]
        added = [path for path in added if not trees.is_within(path, self._private)]
        same_name = [path for path in added if not lost_names.isdisjoint(path.split("/"))]
        same_stem = [path for path in added if path not in self._written and _stem(path) in stems]
        return same_name + same_stem

    def _find_new_repositories(self) -> None:
        """Note that undo must leave the repositories and submodules that the run made."""
        for path, item in self._now.items():
            if not path.endswith("/.git"):
                continue
            if not self._before.lacked(path) or path in self._extras.edits:
                continue
            if not item.is_folder:
                self._leave_submodule(path)
            elif path not in self._private:
                self._extras.left[path] = "a repository's history is never removed"

    def _leave_submodule(self, git_file: str) -> None:
        """Leave its new and old places: git keeps them in files that undo never touches."""
        origins = [move.origin for move in self._extras.moves if move.destination == git_file]
        removed = [path for path, edit in self._extras.edits.items() if not edit.new]
        removed_git_files = [path for path in removed if path.endswith("/.git")]
        for path in (git_file, *origins, *removed_git_files):
            self._extras.left[os.path.dirname(path)] = _SUBMODULE_MOVED

    def _record_removal(self, path: str, old: InventoryItem) -> None:
        if ignored.find_database(path) in self._now:
            return
        if old.digest:
            self._extras.edits[path] = IgnoredEdit(old, None)
        else:
            self._extras.lost.append(path)

    def _record_rewrite(self, path: str, old: InventoryItem, new: InventoryItem) -> None:
        if not old.digest:
            self._extras.left[path] = "it changed, and no snapshot covers it"
        elif old.digest == new.digest:
            return
        elif path in self._written and new.digest:
            self._extras.edits[path] = IgnoredEdit(old, new)
        else:
            copy = private_store.locate(self._store, old.digest)
            self._extras.left[path] = (
                f"it is ignored, and a command or you changed it; its earlier content is in {copy}"
            )

    def _is_in_place(self, path: str) -> bool:
        old = self._before.items.get(path)
        new = self._now.get(path)
        return old is not None and new is not None and _is_same_file(path, old, path, new)

    def _is_unlisted_folder(self, path: str) -> bool:
        item = self._now[path]
        return item.is_folder and not item.is_listed

    def _is_new(self, path: str) -> bool:
        """Whether it is certain that no file had this path before the run."""
        if path in self._in_old_tree:
            return False
        old = self._before.items.get(path)
        was_folder = old is not None and old.is_listed
        return was_folder or self._before.lacked(path)

    def _hash_item(self, path: str) -> InventoryItem:
        return self._now[path]._replace(digest=inventory.hash_file(self._root, path))


class _MoveTargets:
    """The files and folders that may have come from elsewhere. Each can be claimed once."""

    def __init__(self, items: dict[str, InventoryItem]) -> None:
        self._unclaimed = items
        self._by_inode: dict[int, list[str]] = {}
        self._by_likeness: dict[tuple[str, int, int, int], list[str]] = {}
        for path, item in sorted(items.items()):
            self._by_inode.setdefault(item.inode, []).append(path)
            self._by_likeness.setdefault(_likeness(path, item), []).append(path)

    def claim(self, origin: str, old: InventoryItem, is_gone: bool) -> str | None:
        """Return where this file or folder went, if that can be told."""
        for path in self._by_inode.get(old.inode, ()):
            if path in self._unclaimed and _is_same_file(origin, old, path, self._unclaimed[path]):
                del self._unclaimed[path]
                return path
        if not is_gone or old.is_folder:
            return None
        for path in self._by_likeness.get(_likeness(origin, old), ()):
            if path in self._unclaimed:
                del self._unclaimed[path]
                return path
        return None


def _stem(path: str) -> str:
    """Return `data` for `data.csv`, `data.tar.gz` and `data-backup.zip`."""
    name = os.path.basename(path).lstrip("._")
    return re.split(r"[._-]", name)[0]


def _likeness(path: str, item: InventoryItem) -> tuple[str, int, int, int]:
    """Return what stays the same in a move between file systems, which makes a new file."""
    return os.path.basename(path), item.mode, item.size, item.modified


def _looks_rewritten(old: InventoryItem, new: InventoryItem) -> bool:
    return (old.inode, old.size, old.modified) != (new.inode, new.size, new.modified)


def _is_same_file(old_path: str, old: InventoryItem, new_path: str, new: InventoryItem) -> bool:
    if old.inode != new.inode or stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return False
    if old.born and new.born:
        return old.born == new.born
    return old.modified == new.modified or os.path.basename(old_path) == os.path.basename(new_path)


def _drop_files_of_tree(store: ObjectStore, tree: str, paths: list[str]) -> list[str]:
    """Return those of the paths that are no file of this tree."""
    if not paths:
        return []
    others = []
    with store.reader() as read:
        find = trees.make_finder(read)
        for path in paths:
            entry = find(tree, path)
            if not entry or entry.mode == trees.FOLDER:
                others.append(path)
    return others


def _find_ignored_in_tree(
    store: ObjectStore, tree: str, paths: list[str], folders: set[str]
) -> set[str]:
    """Return those of the paths that were ignored when the project was this tree.

    `folders` are those among them that are folders, since a rule can apply to folders alone.
    """
    prefixes = {"", *(f"{folder}/" for folder in trees.all_parents(paths))}
    with tempfile.TemporaryDirectory(dir=store.folder / "scratch") as name, store.reader() as read:
        work = Path(name)
        for folder in (*prefixes, *folders):
            os.makedirs(work / folder, exist_ok=True)
        find = trees.make_finder(read)
        for prefix in prefixes:
            path = f"{prefix}.gitignore"
            entry = find(tree, path)
            if entry and entry.is_file and not os.path.isdir(work / path):
                (work / path).write_bytes(read(entry.oid))
        return scan.find_ignored(work, paths, scan.build_ignore_env(store, work))
