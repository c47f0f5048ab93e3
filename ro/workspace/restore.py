"""Carrying the change between two trees into the user's folder.

This serves undo, and brings back the work that was done in a copy.
"""

import os
import stat
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.errors import FAILED, RoError
from ro.workspace import filesystem, merging, notes, scan, shadow, swap, trees
from ro.workspace.journal import OutcomeListener
from ro.workspace.notes import Notes
from ro.workspace.shadow import Shadow
from ro.workspace.swap import FileSwap, FolderMove, SwapBatch
from ro.workspace.trees import Change, Difference, Entry

# Stands for what we cannot merge with: a pipe, an unreadable file, a file past the limit.
_OPAQUE = Entry(0, "")


class Plan(NamedTuple):
    """What a restore will do to the folder as it is now."""

    changes: list[Change]
    conflicts: list[str]
    left_alone: list[str]  # files that one of the two snapshots did not cover
    batch: SwapBatch


def plan(
    root: Path,
    base_tree: str,
    wanted_tree: str,
    paths: Collection[str] | None = None,
    other_swaps: Sequence[FileSwap] = (),
    folder_moves: Sequence[FolderMove] = (),
) -> Plan:
    """Work out how to make the change from base to wanted in `root`, keeping later edits.

    `paths` narrows it to these files. The other swaps and the moves are for what the trees do not
    hold, and become part of the plan.
    """
    store = shadow.of(root)
    base_notes = notes.read(store, base_tree) or Notes()
    wanted_notes = notes.read(store, wanted_tree)
    differences = trees.differences(store, base_tree, wanted_tree)
    differences = [found for found in differences if not _involves_submodule(found)]
    if paths is not None:
        differences = [found for found in differences if found.path in paths]

    swaps = {other.path: other for other in other_swaps}
    moved_folders = {move.source for move in folder_moves}
    vacated = moved_folders | {other.path for other in other_swaps if not other.wanted}
    removed = {swap.fold_name(path): path for path, _, new in differences if not new}
    conflicts = []
    left_alone = []
    for difference in differences:
        path, old, new = difference
        is_free = trees.is_within(path, vacated) or (not old and _is_alias(root, path, removed))
        status = None if is_free else filesystem.stat_file(root, path)
        current = _read_current(store, path, status, old)
        if current == new:
            continue
        if current and wanted_notes and _was_out_of_view(difference, base_notes, wanted_notes):
            left_alone.append(path)
            continue
        if current and not old:
            # Two different new files. The user's may be an ignored one, which we must not store.
            conflicts.append(path)
            continue
        merged, is_clean = merging.merge_file(store, old, current, new)
        if not is_clean:
            conflicts.append(path)
        elif merged != current:
            recorded = (wanted_notes or Notes()).permissions.get(path)
            seen = swaps[path].seen if path in swaps else status
            swaps[path] = FileSwap(path, seen, merged, _pick_permissions(status, merged, recorded))

    leaving = moved_folders | {path for path in swaps if not swaps[path].wanted}
    arriving = [path for path in swaps if swaps[path].wanted]
    conflicts += [path for path in arriving if swap.is_blocked(root, path, leaving)]
    emptied = trees.all_parents(leaving) - (wanted_notes or base_notes).empty_folders
    batch = SwapBatch(list(swaps.values()), folder_moves, {}, emptied)
    return Plan(_list_changes(batch), sorted(conflicts), left_alone, batch)


def apply(
    root: Path,
    planned: Plan,
    run: str = "",
    listener: OutcomeListener = lambda run, is_done: None,
) -> None:
    """Make every change or, on a conflict, an error or Ctrl-C, none.

    After a kill, the next command sees to that, from the journal.
    """
    if planned.conflicts:
        places = templates.some(planned.conflicts, 10)
        raise RoError(f"Nothing was changed: later edits collide in {places}.", FAILED)
    if planned.changes:
        swap.apply_batch(shadow.of(root), planned.batch, run, listener)


def _involves_submodule(difference: Difference) -> bool:
    return any(side.mode == trees.SUBMODULE for side in (difference.old, difference.new) if side)


def _was_out_of_view(difference: Difference, base_notes: Notes, wanted_notes: Notes) -> bool:
    """Whether the snapshot that lacks this file may only have ignored or skipped it."""
    if not difference.new:
        return trees.is_within(difference.path, wanted_notes.uncovered)
    if not difference.old:
        return trees.is_within(difference.path, base_notes.uncovered)
    return False


def _list_changes(batch: SwapBatch) -> list[Change]:
    changes = []
    for path, seen, wanted, _ in batch.swaps:
        if not seen:
            changes.append(Change(path, "added"))
        elif wanted:
            changes.append(Change(path, "modified"))
        else:
            changes.append(Change(path, "deleted"))
    for source, target in batch.folder_moves:
        changes += [Change(source, "deleted"), Change(target, "added")]
    return changes


def _read_current(
    store: Shadow, path: str, status: os.stat_result | None, base: Entry | None
) -> Entry | None:
    """Return the entry of the file as it is now. It is stored only if it may have to be merged."""
    if not status:
        return None
    mode = filesystem.git_mode(status)
    if not mode or status.st_size > scan.MAX_READ_BYTES:
        return _OPAQUE
    try:
        data = filesystem.read_content(store.root / path, mode)
    except OSError:
        return _OPAQUE
    oid = store.name_of("blob", data)
    if base and base.oid != oid:
        store.write("blob", data)
    return Entry(mode, oid)


def _pick_permissions(
    status: os.stat_result | None, wanted: Entry | None, recorded: int | None
) -> int | None:
    """Return a restored file's permissions, or None for those of a new file.

    A file that is private now does not become less so.
    """
    if not wanted or not wanted.is_file:
        return None
    is_executable = wanted.mode == trees.EXECUTABLE
    if recorded is not None and bool(recorded & stat.S_IXUSR) != is_executable:
        recorded = None  # the user has changed the mode since
    if not status or not stat.S_ISREG(status.st_mode):
        return recorded
    current = stat.S_IMODE(status.st_mode)
    if filesystem.git_mode(status) == wanted.mode:
        if recorded is None:
            return current
        return current & (recorded | stat.S_IRWXU)
    if recorded is not None:
        return recorded
    if is_executable:
        return current | (current & 0o444) >> 2  # whoever may read it may run it
    return current & ~0o111


def _is_alias(root: Path, path: str, removed: dict[str, str]) -> bool:
    """Whether this name only leads to a file that is about to go.

    On macOS, both names do after a rename of `a` to `A`. `removed` has the paths by folded name.
    """
    other_path = removed.get(swap.fold_name(path))
    if not other_path:
        return False
    status = filesystem.stat_file(root, path)
    other_status = filesystem.stat_file(root, other_path)
    if not status or not other_status:
        return False
    return status.st_nlink == 1 and os.path.samestat(status, other_status)
