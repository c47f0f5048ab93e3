"""Planning how to take a run back: the change between its trees, and its extras."""

import os
import stat
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ro.workspace import ignored, inventory, private, restore, scan, shadow, swap, trees
from ro.workspace.extras import Edit, Extras, ModeChange, Move
from ro.workspace.restore import Plan
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Change
from ro.workspace.swap import FolderMove, Step
from ro.workspace.trees import Entry

_CHANGED_SINCE = "it has changed since the run"
_TAKEN = "something else is in its place now"


class Reversal(NamedTuple):
    plan: Plan
    moves: list[Move]
    edited: list[str]  # the ignored files that it writes or removes
    left: dict[str, str]

    @property
    def hidden(self) -> list[str]:
        """What must stay out of the trees of the undo itself."""
        return [
            *self.edited,
            *(path for move in self.moves for path in (move.origin, move.destination)),
        ]


def plan(
    root: Path, after_tree: str, before_tree: str, extras: Extras, paths: Collection[str]
) -> Reversal:
    """For these of the paths that the run changed."""
    store = shadow.of(root)
    chosen = {path for path in paths if not trees.is_within(path, set(extras.left))}
    added = {path for path, _, new in trees.differences(store, after_tree, before_tree) if not new}
    planner = _Planner(store, added & chosen)
    edits = {path: edit for path, edit in extras.edits.items() if path in chosen}
    planner.remove([path for path, edit in edits.items() if not edit.old], edits)
    planner.move(
        [move for move in extras.moves if move.origin in chosen and move.destination in chosen]
    )
    for path, edit in sorted(edits.items()):  # a database comes before its logs
        planner.write(path, edit)
    folder_moves = [
        FolderMove(move.destination, move.origin) for move in planner.moves if move.is_folder
    ]
    whole = restore.plan(
        root, after_tree, before_tree, chosen, list(planner.steps.values()), folder_moves
    )
    left = extras.left | planner.left | dict.fromkeys(whole.left_alone, "no snapshot covers it")
    whole = _with_modes(root, whole, extras, chosen - left.keys(), planner.moves)
    return Reversal(whole, planner.moves, planner.edited, left)


class _Planner:
    """Ignored files are never merged. One that differs from what the run left is not touched."""

    def __init__(self, store: Shadow, leaving: set[str]) -> None:
        self.steps: dict[str, Step] = {}
        self.moves: list[Move] = []
        self.edited: list[str] = []
        self.left: dict[str, str] = {}
        self._store, self._root, self._leaving = store, store.root, set(leaving)
        self._vacated: set[str] = set()

    def remove(self, paths: list[str], edits: dict[str, Edit]) -> None:
        for path in paths:
            if (seen := scan.file_status(self._root, path)) and self._is_as_the_run_left_it(
                path, edits[path]
            ):
                self.steps[path] = Step(path, seen, None, None)
                self.edited.append(path)
                self._leaving.add(path)

    def move(self, moves: list[Move]) -> None:
        possible = [move for move in moves if self._is_there(move)]
        while True:  # one that must stay can keep another from its place
            self._vacated = {move.destination for move in possible}
            leaving = self._leaving | self._vacated
            origins = {move.origin for move in possible}
            fitting = [move for move in possible if not self._is_stray_log(move.origin, origins)]
            self.moves = [move for move in fitting if self._can_return(move, leaving)]
            if len(self.moves) == len(possible):
                break
            possible = self.moves
        self._leaving = leaving
        for move in set(moves).difference(self.moves):
            reason = _TAKEN if self._is_there(move) else "it is no longer there"
            self.left[move.origin] = f"the run moved it to {move.destination}, and {reason}"
        files = [move for move in self.moves if not move.is_folder]
        for _, destination, _, _ in files:
            self.steps[destination] = Step(
                destination, scan.file_status(self._root, destination), None, None
            )
        for origin, destination, _, successor in files:
            self.steps[origin] = Step(
                origin, scan.file_status(self._root, origin), self._root / destination, None
            )
            if successor:
                self.edited.append(origin)

    def write(self, path: str, edit: Edit) -> None:
        if not edit.old:
            return
        is_carried_off = trees.is_within(path.rpartition("/")[0], self._vacated)
        seen = None if is_carried_off else scan.file_status(self._root, path)
        if seen and path not in self._vacated and not self._is_as_the_run_left_it(path, edit):
            return
        if not seen and edit.new:
            self.left[path] = _CHANGED_SINCE
        elif swap.is_blocked(self._root, path, self._leaving) or self._is_stray_log(
            path, self.steps
        ):
            self.left[path] = _TAKEN
        elif (data := private.read(self._store, edit.old.digest)) is None:
            self.left[path] = "its copy is gone"
        else:
            mode = (
                seen.st_mode if seen and edit.new and stat.S_ISREG(seen.st_mode) else edit.old.mode
            )
            is_link = stat.S_ISLNK(edit.old.mode)
            permissions = None if is_link else stat.S_IMODE(mode)
            self.steps[path] = Step(path, seen, swap.Content(data, is_link), permissions)
            self.edited.append(path)

    def _is_as_the_run_left_it(self, path: str, edit: Edit) -> bool:
        digest = inventory.digest_now(self._root, path)
        if edit.new and digest == edit.new.digest:
            return True
        if not (edit.old and digest == edit.old.digest):
            self.left[path] = _CHANGED_SINCE
        return False

    def _is_stray_log(self, path: str, returning: Collection[str]) -> bool:
        """Whether it would lie beside a database that does not come back with it."""
        database = ignored.database_of(path)
        return bool(
            database and database not in returning and os.path.lexists(self._root / database)
        )

    def _is_there(self, move: Move) -> bool:
        if move.is_folder:
            return scan.is_reachable(self._root, f"{move.destination}/")
        return scan.file_status(self._root, move.destination) is not None

    def _can_return(self, move: Move, leaving: set[str]) -> bool:
        if move.is_folder:  # it goes in one step, before the files
            files = {path for path in leaving if not scan.is_folder(self._root / path)}
            is_free = move.origin in files or not os.path.lexists(self._root / move.origin)
            return is_free and not swap.is_blocked(self._root, move.origin, files)
        if scan.file_status(self._root, move.origin) and move.origin not in leaving:
            return (
                bool(move.successor)
                and inventory.digest_now(self._root, move.origin) == move.successor
            )
        return not swap.is_blocked(self._root, move.origin, leaving)


def _with_modes(
    root: Path, whole: Plan, extras: Extras, chosen: set[str], moves: list[Move]
) -> Plan:
    """A mode goes back unless the user has changed it since the run."""
    work = whole.work
    written = {step.path: step for step in work.steps if step.wanted}
    sources = {move.origin: move.destination for move in moves}
    leaving = {step.path for step in work.steps if not step.wanted} | set(sources.values())
    needed = {folder for path in (*written, *sources, *chosen) for folder in trees.parents(path)}
    modes, changes = {}, list(whole.changes)
    for path, change in extras.modes.items():
        now = _mode_now(root, sources.get(path, path), change)
        if path in written and path not in sources:
            if now in (0, change.new) and _can_take(written[path], change.old):
                written[path] = written[path]._replace(permissions=stat.S_IMODE(change.old))
        elif now == change.new != change.old and now and path in chosen:
            modes[path] = change.old
            if path not in sources:
                changes.append(Change(path, "modified"))
        elif (
            not now
            and (path in chosen or path in needed)
            and _can_make_folder(root, path, change, leaving)
        ):
            modes[path] = change.old
            if path not in needed:
                changes.append(Change(path, "added"))
    steps = [written.get(step.path, step) for step in work.steps]
    # Folders that were there before stay, even if they become empty.
    old_folders = {path for path, change in extras.modes.items() if stat.S_ISDIR(change.old)}
    emptied = (work.emptied | set(extras.new_folders)) - old_folders
    return whole._replace(
        changes=sorted(changes), work=work._replace(steps=steps, modes=modes, emptied=emptied)
    )


def _mode_now(root: Path, path: str, change: ModeChange) -> int:
    """0 if nothing of the old kind is there."""
    if not (scan.is_reachable(root, path) and os.path.lexists(root / path)):
        return 0
    mode = os.lstat(root / path).st_mode
    return mode if stat.S_IFMT(mode) == stat.S_IFMT(change.old) else 0


def _can_take(step: Step, mode: int) -> bool:
    if isinstance(step.wanted, Entry):
        return step.wanted.is_file and stat.S_ISREG(mode)
    return isinstance(step.wanted, swap.Content) and not step.wanted.is_link and stat.S_ISREG(mode)


def _can_make_folder(root: Path, path: str, change: ModeChange, leaving: set[str]) -> bool:
    return stat.S_ISDIR(change.old) and not swap.is_blocked(
        root, f"{path}/", leaving, as_folder=True
    )
