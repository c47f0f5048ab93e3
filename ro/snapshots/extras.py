"""What a run changed that its two trees do not show: ignored files, moves of them, and modes.

These records are stored by position, so a new field goes last and has a default.
"""

import stat
from typing import Any, NamedTuple

from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.snapshots import private_store
from ro.snapshots.inventory import InventoryItem


class IgnoredEdit(NamedTuple):
    """An ignored file before and after the run. None is a side that lacks it."""

    old: InventoryItem | None
    new: InventoryItem | None


class IgnoredMove(NamedTuple):
    """An ignored file or folder that the run moved."""

    origin: str
    destination: str
    is_folder: bool
    successor: str  # the digest of the file that the run then put at the origin, if any


class ModeChange(NamedTuple):
    old: int
    new: int  # 0 if it is gone; the same as `old` if only the content changed


class ChangesOutsideTrees(NamedTuple):
    """All of one run's changes outside its trees."""

    edits: dict[str, IgnoredEdit]  # those that undo takes back
    moves: list[IgnoredMove]
    modes: dict[str, ModeChange]
    new_folders: list[str]  # empty ones
    lost: list[str]  # gone, and without a copy
    left: dict[str, str]  # files and folders that undo leaves, each with the reason

    def changed(self, in_trees: list[str]) -> list[str]:
        """Return all that the run changed, given what its trees show.

        A removed folder counts only if nothing in it does.
        """
        changed = {*in_trees, *self.edits, *list_moved_paths(self.moves), *self.lost}
        removed_folders = set()
        for path, (old, new) in self.modes.items():
            if new and new != old:
                changed.add(path)
            elif not new and stat.S_ISDIR(old):
                removed_folders.add(path)
        implied = trees.all_parents(changed | removed_folders)
        return sorted(changed | (removed_folders - implied))


def make_empty() -> ChangesOutsideTrees:
    return ChangesOutsideTrees(edits={}, moves=[], modes={}, new_folders=[], lost=[], left={})


def list_moved_paths(moves: list[IgnoredMove]) -> list[str]:
    """Return both ends of each move."""
    return [path for move in moves for path in (move.origin, move.destination)]


def save_extras(store: ObjectStore, run: str, extras: ChangesOutsideTrees) -> None:
    edits = {path: [_encode_item(side) for side in edit] for path, edit in extras.edits.items()}
    moves = [tuple(move) for move in extras.moves]
    modes = {path: tuple(change) for path, change in extras.modes.items()}
    private_store.save_value(store, f"{run}.extras", (edits, moves, modes, *extras[3:]))


def load_extras(store: ObjectStore, run: str) -> ChangesOutsideTrees:
    """Return a run's extras, which are empty if none were saved."""
    saved = private_store.load_value(store, f"{run}.extras")
    if not saved:
        return make_empty()
    edits, moves, modes, *other_fields = saved
    return ChangesOutsideTrees(
        {path: IgnoredEdit(*map(_decode_item, sides)) for path, sides in edits.items()},
        [IgnoredMove(*row) for row in moves],
        {path: ModeChange(*row) for path, row in modes.items()},
        *other_fields,
    )


def _encode_item(item: InventoryItem | None) -> tuple[Any, ...] | None:
    return tuple(item) if item else None


def _decode_item(row: tuple[Any, ...] | None) -> InventoryItem | None:
    return InventoryItem(*row) if row else None
