"""Planning how to take a run back: the change between its trees, and its extras."""

import os
import stat
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import FileChange, TreeEntry
from ro.snapshots import filesystem, ignored, inventory, private_store, restore, swap
from ro.snapshots.extras import (
    ChangesOutsideTrees,
    IgnoredEdit,
    IgnoredMove,
    ModeChange,
    list_moved_paths,
)
from ro.snapshots.inventory import InventoryItem
from ro.snapshots.restore import RestorePlan
from ro.snapshots.swap import FileContent, FileSwap, FolderMove

_CHANGED_SINCE = "it has changed since the run"
_PLACE_TAKEN = "something else is in its place now"


class UndoPlan(NamedTuple):
    """What an undo will do, and what it has to leave."""

    plan: RestorePlan
    moves: list[IgnoredMove]
    edited: list[str]  # the ignored files that it writes or removes
    left: dict[str, str]  # each with the reason

    @property
    def hidden(self) -> list[str]:
        """What must stay out of the trees of the undo itself."""
        return [*self.edited, *list_moved_paths(self.moves)]


def plan_undo(
    root: Path,
    after_tree: str,
    before_tree: str,
    extras: ChangesOutsideTrees,
    paths: Collection[str],
) -> UndoPlan:
    """Plan the undo of these of the paths that a run changed."""
    store = object_store.open_store(root)
    staying = set(extras.left)
    chosen = {path for path in paths if not trees.is_within(path, staying)}
    added = {
        path for path, old, _ in trees.list_differences(store, before_tree, after_tree) if not old
    }
    edits = {path: edit for path, edit in extras.edits.items() if path in chosen}
    moves = [move for move in extras.moves if move.origin in chosen and move.destination in chosen]

    planner = _IgnoredFilePlanner(store, leaving=added & chosen)
    for path, edit in edits.items():
        if not edit.old:
            planner.remove_new_file(path, edit)
    planner.move_back(moves)
    for path, edit in sorted(edits.items()):  # a database comes before its logs
        if edit.old:
            planner.write_back(path, edit, edit.old)

    swaps = list(planner.swaps.values())
    folder_moves = [
        FolderMove(move.destination, move.origin) for move in planner.moves if move.is_folder
    ]
    whole = restore.plan_restore(root, after_tree, before_tree, chosen, swaps, folder_moves)
    left = extras.left | planner.left | dict.fromkeys(whole.left_alone, "no snapshot covers it")
    whole = _add_modes(root, whole, extras, chosen - left.keys(), planner.moves)
    # A file that was moved over another leaves, and the other comes back. That is an edit too.
    vacated = {move.destination for move in planner.moves if not move.is_folder}
    refilled = [path for path, status in whole.changes if path in vacated and status != "deleted"]
    return UndoPlan(whole, planner.moves, list(dict.fromkeys(planner.edited + refilled)), left)


class _IgnoredFilePlanner:
    """Plans the undo of ignored files.

    They are never merged: one that differs from what the run left is not touched.
    """

    def __init__(self, store: ObjectStore, leaving: set[str]) -> None:
        self.swaps: dict[str, FileSwap] = {}
        self.moves: list[IgnoredMove] = []
        self.edited: list[str] = []
        self.left: dict[str, str] = {}
        self._store = store
        self._root = store.root
        self._leaving = set(leaving)
        self._vacated: set[str] = set()  # by the moves

    def remove_new_file(self, path: str, edit: IgnoredEdit) -> None:
        seen = filesystem.stat_file(self._root, path)
        if seen and self._check_as_the_run_left_it(path, edit):
            self.swaps[path] = FileSwap(path, seen, None, None)
            self.edited.append(path)
            self._leaving.add(path)

    def move_back(self, moves: list[IgnoredMove]) -> None:
        """Plan those of the moves that can be reversed, and note why the others cannot."""
        self.moves = self._select_reversible(moves)
        self._vacated = {move.destination for move in self.moves}
        self._leaving |= self._vacated
        for move in set(moves).difference(self.moves):
            reason = _PLACE_TAKEN if self._is_still_there(move) else "it is no longer there"
            self.left[move.origin] = f"the run moved it to {move.destination}, and {reason}"

        file_moves = [move for move in self.moves if not move.is_folder]
        # Removals go first, since one move's destination can be another's origin.
        for move in file_moves:
            seen = filesystem.stat_file(self._root, move.destination)
            self.swaps[move.destination] = FileSwap(move.destination, seen, None, None)
        for move in file_moves:
            seen = filesystem.stat_file(self._root, move.origin)
            source = self._root / move.destination
            self.swaps[move.origin] = FileSwap(move.origin, seen, source, None)
            if move.successor:
                self.edited.append(move.origin)

    def write_back(self, path: str, edit: IgnoredEdit, old: InventoryItem) -> None:
        """Plan to bring a file back from its private copy, or note why that cannot be."""
        is_carried_off = trees.is_within(path.rpartition("/")[0], self._vacated)
        seen = None if is_carried_off else filesystem.stat_file(self._root, path)
        if seen and path not in self._vacated and not self._check_as_the_run_left_it(path, edit):
            return
        if not seen and edit.new:
            self.left[path] = _CHANGED_SINCE
            return
        if swap.is_blocked(self._root, path, self._leaving) or self._is_stray_log(path, self.swaps):
            self.left[path] = _PLACE_TAKEN
            return
        data = private_store.read_copy(self._store, old.digest)
        if data is None:
            self.left[path] = "its copy is gone"
            return

        is_link = stat.S_ISLNK(old.mode)
        if is_link:
            permissions = None
        elif seen and edit.new and stat.S_ISREG(seen.st_mode):
            permissions = stat.S_IMODE(seen.st_mode)
        else:
            permissions = stat.S_IMODE(old.mode)
        self.swaps[path] = FileSwap(path, seen, FileContent(data, is_link), permissions)
        self.edited.append(path)

    def _select_reversible(self, moves: list[IgnoredMove]) -> list[IgnoredMove]:
        candidates = [move for move in moves if self._is_still_there(move)]
        while True:  # one that must stay can keep another from its place
            leaving = self._leaving | {move.destination for move in candidates}
            origins = {move.origin for move in candidates}
            reversible = [
                move
                for move in candidates
                if not self._is_stray_log(move.origin, origins) and self._can_return(move, leaving)
            ]
            if len(reversible) == len(candidates):
                return reversible
            candidates = reversible

    def _check_as_the_run_left_it(self, path: str, edit: IgnoredEdit) -> bool:
        """Whether the file is as the run left it. If not, nor as it was before, it is `left`."""
        digest = inventory.hash_file(self._root, path)
        if edit.new and digest == edit.new.digest:
            return True
        if not edit.old or digest != edit.old.digest:
            self.left[path] = _CHANGED_SINCE
        return False

    def _is_stray_log(self, path: str, returning: Collection[str]) -> bool:
        """Whether it would lie beside a database that does not come back with it."""
        database = ignored.find_database(path)
        if not database or database in returning:
            return False
        return os.path.lexists(self._root / database)

    def _is_still_there(self, move: IgnoredMove) -> bool:
        if move.is_folder:
            return filesystem.is_reachable_folder(self._root, move.destination)
        return filesystem.stat_file(self._root, move.destination) is not None

    def _can_return(self, move: IgnoredMove, leaving: set[str]) -> bool:
        root = self._root
        if move.is_folder:  # it goes in one step, before the files
            leaving_files = {path for path in leaving if not filesystem.is_folder(root / path)}
            is_free = move.origin in leaving_files or not os.path.lexists(root / move.origin)
            return is_free and not swap.is_blocked(root, move.origin, leaving_files)
        if filesystem.stat_file(root, move.origin) and move.origin not in leaving:
            if not move.successor:
                return False
            return inventory.hash_file(root, move.origin) == move.successor
        return not swap.is_blocked(root, move.origin, leaving)


def _add_modes(
    root: Path,
    whole: RestorePlan,
    extras: ChangesOutsideTrees,
    chosen: set[str],
    moves: list[IgnoredMove],
) -> RestorePlan:
    """Extend a plan to modes and to folders. A mode goes back unless the user has changed it."""
    batch = whole.batch
    written = {one.path: one for one in batch.swaps if one.wanted}
    moved_to = {move.origin: move.destination for move in moves}
    leaving = {one.path for one in batch.swaps if not one.wanted} | set(moved_to.values())
    needed_folders = trees.all_parents([*written, *moved_to, *chosen])
    modes = {}
    changes = list(whole.changes)
    for path, change in extras.modes.items():
        current = _read_mode(root, moved_to.get(path, path), change)
        if path in written and path not in moved_to:
            if current in (0, change.new) and _can_have_mode(written[path], change.old):
                written[path] = written[path]._replace(permissions=stat.S_IMODE(change.old))
        elif current:
            if path in chosen and current == change.new and current != change.old:
                modes[path] = change.old
                if path not in moved_to:
                    changes.append(FileChange(path, "modified"))
        elif path in chosen or path in needed_folders:
            if not _can_make_folder(root, path, change, leaving):
                continue
            modes[path] = change.old
            if path not in needed_folders:
                changes.append(FileChange(path, "added"))

    swaps = [written.get(one.path, one) for one in batch.swaps]
    # Folders that were there before stay, even if they become empty.
    old_folders = {path for path, change in extras.modes.items() if stat.S_ISDIR(change.old)}
    emptied = (batch.emptied | set(extras.new_folders)) - old_folders
    batch = batch._replace(swaps=swaps, modes=modes, emptied=emptied)
    return whole._replace(changes=sorted(changes), batch=batch)


def _read_mode(root: Path, path: str, change: ModeChange) -> int:
    """Return the path's mode now, or 0 if nothing of the old kind is there."""
    if not filesystem.is_reachable(root, path) or not os.path.lexists(root / path):
        return 0
    mode = os.lstat(root / path).st_mode
    return mode if stat.S_IFMT(mode) == stat.S_IFMT(change.old) else 0


def _can_have_mode(planned: FileSwap, mode: int) -> bool:
    """Whether the swap writes a regular file, and this is the mode of one."""
    if not stat.S_ISREG(mode):
        return False
    if isinstance(planned.wanted, TreeEntry):
        return planned.wanted.is_file
    return isinstance(planned.wanted, FileContent) and not planned.wanted.is_link


def _can_make_folder(root: Path, path: str, change: ModeChange, leaving: set[str]) -> bool:
    if not stat.S_ISDIR(change.old):
        return False
    return not swap.is_blocked(root, f"{path}/", leaving, as_folder=True)
