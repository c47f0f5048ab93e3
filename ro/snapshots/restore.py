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
from ro.git import merge, object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import FileChange, TreeDifference, TreeEntry
from ro.snapshots import capture, filesystem, scan, swap
from ro.snapshots.capture import SnapshotNotes
from ro.snapshots.journal import OutcomeListener
from ro.snapshots.swap import FileSwap, FolderMove, SwapBatch

# Stands for what we cannot merge with: a pipe, an unreadable file, a file past the limit.
_OPAQUE = TreeEntry(0, "")


class RestorePlan(NamedTuple):
    """What a restore will do to the folder as it is now."""

    changes: list[FileChange]
    conflicts: list[str]
    left_alone: list[str]  # files that one of the two snapshots did not cover
    batch: SwapBatch


def plan_restore(
    root: Path,
    base_tree: str,
    wanted_tree: str,
    paths: Collection[str] | None = None,
    other_swaps: Sequence[FileSwap] = (),
    folder_moves: Sequence[FolderMove] = (),
) -> RestorePlan:
    """Work out how to make the change from base to wanted in `root`, keeping later edits.

    `paths` narrows it to these files. The other swaps and the moves are for what the trees do not
    hold, and become part of the plan.
    """
    store = object_store.open_store(root)
    base_notes = capture.read_notes(store, base_tree) or SnapshotNotes()
    wanted_notes = capture.read_notes(store, wanted_tree)
    differences = trees.list_differences(store, base_tree, wanted_tree)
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
        merged, is_clean = merge.merge_file(store, old, current, new)
        if not is_clean:
            conflicts.append(path)
        elif merged != current:
            recorded = (wanted_notes or SnapshotNotes()).permissions.get(path)
            seen = swaps[path].seen if path in swaps else status
            swaps[path] = FileSwap(path, seen, merged, _pick_permissions(status, merged, recorded))

    leaving = moved_folders | {path for path in swaps if not swaps[path].wanted}
    arriving = [path for path in swaps if swaps[path].wanted]
    conflicts += [path for path in arriving if swap.is_blocked(root, path, leaving)]
    emptied = trees.all_parents(leaving) - (wanted_notes or base_notes).empty_folders
    batch = SwapBatch(list(swaps.values()), folder_moves, {}, emptied)
    return RestorePlan(_list_changes(batch), sorted(conflicts), left_alone, batch)


def apply_plan(
    root: Path,
    planned: RestorePlan,
    run: str = "",
    listener: OutcomeListener = lambda run, is_done: None,
) -> None:
    """Make every change or, on a conflict, an error or Ctrl-C, none.

    After a kill, the next command sees to that, from the journal.
    """
    if planned.conflicts:
        places = templates.format_names(planned.conflicts, 10)
        raise RoError(f"Nothing was changed: later edits collide in {places}.", FAILED)
    if planned.changes:
        swap.apply_batch(object_store.open_store(root), planned.batch, run, listener)


def _involves_submodule(difference: TreeDifference) -> bool:
    return any(side.mode == trees.SUBMODULE for side in (difference.old, difference.new) if side)


def _was_out_of_view(
    difference: TreeDifference, base_notes: SnapshotNotes, wanted_notes: SnapshotNotes
) -> bool:
    """Whether the snapshot that lacks this file may only have ignored or skipped it."""
    if not difference.new:
        return trees.is_within(difference.path, wanted_notes.uncovered)
    if not difference.old:
        return trees.is_within(difference.path, base_notes.uncovered)
    return False


def _list_changes(batch: SwapBatch) -> list[FileChange]:
    changes = []
    for path, seen, wanted, _ in batch.swaps:
        if not seen:
            changes.append(FileChange(path, "added"))
        elif wanted:
            changes.append(FileChange(path, "modified"))
        else:
            changes.append(FileChange(path, "deleted"))
    for source, target in batch.folder_moves:
        changes += [FileChange(source, "deleted"), FileChange(target, "added")]
    return changes


def _read_current(
    store: ObjectStore, path: str, status: os.stat_result | None, base: TreeEntry | None
) -> TreeEntry | None:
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
    oid = store.hash_object("blob", data)
    if base and base.oid != oid:
        store.write("blob", data)
    return TreeEntry(mode, oid)


def _pick_permissions(
    status: os.stat_result | None, wanted: TreeEntry | None, recorded: int | None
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
