"""What a run changed that its two trees do not show: ignored files, moves of them, and modes."""

import stat
from typing import NamedTuple

from ro.workspace import private, trees
from ro.workspace.inventory import Item
from ro.workspace.shadow import Shadow


class Edit(NamedTuple):
    old: Item | None
    new: Item | None


class Move(NamedTuple):
    origin: str
    destination: str
    is_folder: bool
    successor: str  # the digest of the file that the run then put at the origin, if any


class ModeChange(NamedTuple):
    old: int
    new: int  # 0 if it is gone; the same as `old` if only the content changed


class Extras(NamedTuple):
    edits: dict[str, Edit]  # those that undo takes back
    moves: list[Move]
    modes: dict[str, ModeChange]
    new_folders: list[str]  # empty ones
    lost: list[str]  # gone, and without a copy
    left: dict[str, str]  # files and folders that undo leaves, each with the reason

    def changed(self, in_trees: list[str]) -> list[str]:
        """All that the run changed, given what its trees show. A folder counts only for its own sake."""
        moved = [path for move in self.moves for path in (move.origin, move.destination)]
        found = {*in_trees, *self.edits, *moved, *self.lost}
        found.update(path for path, (old, new) in self.modes.items() if new and new != old)
        gone = {path for path, (old, new) in self.modes.items() if stat.S_ISDIR(old) and not new}
        around = {folder for path in (*found, *gone) for folder in trees.parents(path)}
        return sorted(found | (gone - around))


def none() -> Extras:
    return Extras({}, [], {}, [], [], {})


def save(store: Shadow, run: str, extras: Extras) -> None:
    edits = {path: [side and tuple(side) for side in edit] for path, edit in extras.edits.items()}
    modes = {path: tuple(change) for path, change in extras.modes.items()}
    private.save(
        store, f"{run}.extras", (edits, list(map(tuple, extras.moves)), modes, *extras[3:])
    )


def load(store: Shadow, run: str) -> Extras:
    if not (saved := private.load(store, f"{run}.extras")):
        return none()
    edits, moves, modes, *rest = saved
    return Extras(
        {path: Edit(*(side and Item(*side) for side in sides)) for path, sides in edits.items()},
        [Move(*fields) for fields in moves],
        {path: ModeChange(*fields) for path, fields in modes.items()},
        *rest,
    )
