"""Carrying the change between two trees into the user's folder: for undo, and to bring a copy's work back."""

import os
import stat
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.errors import FAILED, RoError
from ro.workspace import merging, notes, scan, shadow, swap, trees
from ro.workspace.journal import Listener
from ro.workspace.notes import Notes
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Change
from ro.workspace.swap import FolderMove, Step, Work
from ro.workspace.trees import Entry

# Stands for what we cannot merge with: a pipe, an unreadable file, a file past the limit.
_OPAQUE = Entry(0, "")


class Plan(NamedTuple):
    changes: list[Change]  # what `apply` will do to the folder as it is now
    conflicts: list[str]
    left_alone: list[str]  # files that one of the two snapshots did not cover
    work: Work


def plan(
    root: Path,
    base_tree: str,
    wanted_tree: str,
    paths: Collection[str] | None = None,
    other_steps: Sequence[Step] = (),
    folder_moves: Sequence[FolderMove] = (),
) -> Plan:
    """How to make the change from base to wanted in `root`, keeping later edits. `paths` narrows it to these files.

    The other steps and the moves are for what the trees do not hold, and become part of the plan.
    """
    store = shadow.of(root)
    of_base, of_wanted = notes.read(store, base_tree) or Notes(), notes.read(store, wanted_tree)
    differences = [
        found
        for found in trees.differences(store, base_tree, wanted_tree)
        if (paths is None or found.path in paths)
        and not any(side and side.mode == trees.SUBMODULE for side in (found.old, found.new))
    ]
    steps = {step.path: step for step in other_steps}
    moved_folders = {move.source for move in folder_moves}
    vacated = moved_folders | {step.path for step in other_steps if not step.wanted}
    conflicts, left_alone = [], []
    removed = {swap.folded(path): path for path, _, new in differences if not new}
    for path, old, new in differences:
        is_free = trees.is_within(path, vacated) or (not old and _is_same_file(root, path, removed))
        status = None if is_free else scan.file_status(root, path)
        current = _entry(store, path, status, old) if status else None
        if current == new:
            continue
        absent_from = of_wanted if not new else of_base if not old else None
        if current and of_wanted and absent_from and trees.is_within(path, absent_from.uncovered):
            left_alone.append(path)
            continue
        # Two different new files collide, and the user's may be an ignored one, which we must not store.
        merged, is_clean = (
            merging.merge_file(store, old, current, new) if old or not current else (None, False)
        )
        if not is_clean:
            conflicts.append(path)
        elif merged != current:
            recorded = of_wanted.permissions.get(path) if of_wanted else None
            seen = steps[path].seen if path in steps else status
            steps[path] = Step(path, seen, merged, _permissions(status, merged, recorded))
    leaving = moved_folders | {path for path, step in steps.items() if not step.wanted}
    conflicts += [
        path for path, step in steps.items() if step.wanted and swap.is_blocked(root, path, leaving)
    ]
    emptied = {folder for path in leaving for folder in trees.parents(path)} - (
        of_wanted or of_base
    ).empty_folders
    changes = [_change(step) for step in steps.values()]
    changes += [
        change
        for old, new in folder_moves
        for change in (Change(old, "deleted"), Change(new, "added"))
    ]
    return Plan(
        changes,
        sorted(conflicts),
        left_alone,
        Work(list(steps.values()), folder_moves, {}, emptied),
    )


def apply(
    root: Path, plan: Plan, run: str = "", listener: Listener = lambda run, is_done: None
) -> None:
    """Make every change or, on a conflict, an error or Ctrl-C, none. After a kill, `journal.recover` sees to that."""
    if plan.conflicts:
        raise RoError(
            f"Nothing was changed: later edits collide in {templates.some(plan.conflicts, 10)}.",
            FAILED,
        )
    if plan.changes:
        swap.carry_out(shadow.of(root), plan.work, run, listener)


def _change(step: Step) -> Change:
    return Change(step.path, "added" if not step.seen else "modified" if step.wanted else "deleted")


def _entry(store: Shadow, path: str, status: os.stat_result, base: Entry | None) -> Entry:
    """The file as it is now. It is stored only if it may have to be merged."""
    mode = scan.mode_of(status)
    if not mode or status.st_size > scan.MAX_READ_BYTES:
        return _OPAQUE
    try:
        data = scan.content(store.root / path, mode)
    except OSError:
        return _OPAQUE
    oid = store.name_of("blob", data)
    return Entry(mode, store.write("blob", data) if base and base.oid != oid else oid)


def _permissions(
    status: os.stat_result | None, wanted: Entry | None, recorded: int | None
) -> int | None:
    """None means those of a new file. A file that is private now does not become less so."""
    if not (wanted and wanted.is_file):
        return None
    is_executable = wanted.mode == trees.EXECUTABLE
    if recorded is not None and bool(recorded & stat.S_IXUSR) != is_executable:
        recorded = None  # the user has changed the mode since
    if not (status and stat.S_ISREG(status.st_mode)):
        return recorded
    now = stat.S_IMODE(status.st_mode)
    if scan.mode_of(status) == wanted.mode:
        return now if recorded is None else now & (recorded | stat.S_IRWXU)
    if recorded is not None:
        return recorded
    return now | (now & 0o444) >> 2 if is_executable else now & ~0o111


def _is_same_file(root: Path, path: str, removed: dict[str, str]) -> bool:
    """On macOS, after a rename of `a` to `A`, both names lead to the file that is about to go."""
    if not (other := removed.get(swap.folded(path))):
        return False
    first, second = scan.file_status(root, path), scan.file_status(root, other)
    return bool(first and second and first.st_nlink == 1 and os.path.samestat(first, second))
