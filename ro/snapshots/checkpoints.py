"""A run's opening and closing snapshots. What they cover is decided by the state before the run."""

import shutil
import stat
import subprocess
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.errors import RoError
from ro.git import index, object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference
from ro.snapshots import capture, extras, gc, inventory, private_store, scan
from ro.snapshots.capture import Snapshot
from ro.snapshots.extras import ChangesOutsideTrees
from ro.snapshots.extras_finder import ExtrasFinder
from ro.snapshots.inventory import Inventory
from ro.snapshots.scan import FolderScan

# About 10,000 files. Past this, reading every file's mode would hold up the run.
MAX_SMALL_INDEX_BYTES = 2**20


class ClosingCheckpoint(NamedTuple):
    """The project at the end of a run, and the paths that the run changed."""

    snapshot: Snapshot
    extras: ChangesOutsideTrees
    changed: list[str]


def take_opening(
    root: Path, run: str, hidden: Collection[str] = (), watched: Collection[str] = ()
) -> Snapshot:
    """Take a run's opening snapshot, and an inventory of what lies outside it.

    `hidden` paths count as ignored. Ignored paths that are `watched` are covered wherever they lie.
    """
    store = object_store.open_store(root)
    with capture.explain_os_errors(root):
        tree, scanned = capture.scan_project(store)
        tree = trees.edit(store, tree, dict.fromkeys(hidden))
        before = inventory.take_inventory(store, scanned, hidden, watched)
        if not _is_large(store):
            before.modes.update(inventory.read_modes(root, _list_unread(store, tree, before)))
        inventory.save_inventory(store, run, before)
        return capture.record_snapshot(store, tree, scanned)


def complete_opening(root: Path, run: str, opening: Snapshot) -> None:
    """Finish the opening checkpoint while the run is under way: this is too slow for its start."""
    # A snapshot borrows the repository's objects, which the agent might destroy.
    gc.pin_trees(root, run, opening.tree)
    store = object_store.open_store(root)
    if not store.user_index or not _is_large(store):
        return
    before = inventory.load_inventory(store, run)
    if not before:
        return
    shutil.copy2(store.user_index, _locate_old_index(store, run))
    unread = _list_unread(store, opening.tree, before)
    modes = inventory.read_modes(root, unread, unchanged_since=before.taken_ns)
    inventory.save_inventory(store, run, before._replace(modes=modes | before.modes))


def take_closing(
    root: Path, run: str, opening: Snapshot, written: Collection[str]
) -> ClosingCheckpoint:
    """Record the project as the end of this run. `written` are the files its edit tools wrote."""
    store = object_store.open_store(root)
    with capture.explain_os_errors(root), _compare_with_old_index(store, run) as comparing:
        tree, scanned = capture.scan_project(store)
        tree, differences = _add_files_out_of_view(store, opening.tree, tree, scanned)
        found = extras.make_empty()
        before = inventory.load_inventory(store, run)
        if before:
            finder = ExtrasFinder(store, before, scanned, differences, written)
            list_suspects = partial(_list_mode_suspects, before, scanned, comparing)
            found = finder.find(opening.tree, tree, list_suspects)
            tree = trees.edit(store, tree, dict.fromkeys(finder.list_private_files()))
        snapshot = capture.record_snapshot(store, tree, scanned)._replace(lost=tuple(found.lost))
        if differences:
            differences = capture.list_real_differences(store, opening.tree, tree)
        changed = found.changed([difference.path for difference in differences])
        return ClosingCheckpoint(snapshot, found, changed)


def keep_for_undo(root: Path, run: str, opening: Snapshot, closing: ClosingCheckpoint) -> None:
    """Keep what undo needs of a run."""
    if closing.changed:
        gc.pin_trees(root, run, opening.tree, closing.snapshot.tree)
        with capture.explain_os_errors(root):
            extras.save_extras(object_store.open_store(root), run, closing.extras)


def release_opening(root: Path, run: str) -> None:
    """Drop what was needed only to close the run."""
    store = object_store.open_store(root)
    inventory.delete_inventory(store, run)
    _locate_old_index(store, run).unlink(missing_ok=True)


def _add_files_out_of_view(
    store: ObjectStore, old: str, new: str, scanned: FolderScan
) -> tuple[str, list[TreeDifference]]:
    """Add to the new tree those of the old one's files that are ignored or skipped now.

    Return that tree, and how it differs from the old one.
    """
    if old == new:
        return new, []
    differences = trees.list_differences(store, old, new)
    uncovered = scanned.uncovered
    missing = [difference.path for difference in differences if not difference.new]
    out_of_view = [path for path in missing if trees.is_within(path, uncovered)]
    if not out_of_view:
        return new, differences
    rescan = FolderScan(store, store.root)
    rescan.add_files(out_of_view, scan.TRACKED)
    scanned.skipped = [path for path in scanned.skipped if path not in rescan.edits]
    new = trees.edit(store, new, rescan.edits)
    return new, trees.list_differences(store, old, new)


def _is_large(store: ObjectStore) -> bool:
    if not store.user_index:
        return False
    return object_store.measure_file(store.user_index) > MAX_SMALL_INDEX_BYTES


def _list_unread(store: ObjectStore, tree: str, before: Inventory) -> list[str]:
    """Return the tree's files whose mode the inventory lacks."""
    paths = git.split_nul(store.run("ls-tree", "-r", "-z", "--name-only", tree))
    return [path for path in paths if path not in before.modes]


def _locate_old_index(store: ObjectStore, run: str) -> Path:
    """Return where a large repository's index is kept as it was when the run began."""
    return private_store.locate(store, f"{run}.index")


def _compare_with_old_index(
    store: ObjectStore, run: str
) -> AbstractContextManager[subprocess.Popen[bytes] | None]:
    """In a large repository, start a git that lists the tracked files that the run touched."""
    old_index = _locate_old_index(store, run)
    if not store.user_index or not old_index.exists():
        return nullcontext()
    return git.spawn(store.root, *index.LIST_CHANGED, env={"GIT_INDEX_FILE": str(old_index)})


def _list_mode_suspects(
    before: Inventory, scanned: FolderScan, comparing: subprocess.Popen[bytes] | None
) -> Iterable[str]:
    """Return the files and folders whose mode may have changed."""
    if not comparing:
        return before.modes
    suspects = [path for path, mode in before.modes.items() if stat.S_ISDIR(mode)]
    suspects += scanned.permissions
    with suppress(RoError):  # the run may have broken the repository
        suspects += index.parse_changed(git.finish(comparing))
    return suspects
