"""A run's opening and closing snapshots. What they cover is decided by the state before the run."""

import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ro.errors import RoError
from ro.workspace import extras, git, index, inventory, private, scan, shadow, snapshots, trees
from ro.workspace.comparison import Comparison
from ro.workspace.extras import Extras
from ro.workspace.inventory import Inventory
from ro.workspace.scan import Scan
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Snapshot

# About 10,000 files. Past this, reading every file's mode would hold up the run.
MAX_SMALL_INDEX_BYTES = 2**20


class Closing(NamedTuple):
    snapshot: Snapshot
    extras: Extras
    changed: list[str]


def begin(
    root: Path, run: str, hidden: Collection[str] = (), watched: Collection[str] = ()
) -> Snapshot:
    """`hidden` paths count as ignored. Ignored paths that are `watched` are covered wherever they lie."""
    store = shadow.of(root)
    with snapshots.explaining_failure(root):
        tree, seen = snapshots.look_again(store)
        tree = trees.edit(store, tree, dict.fromkeys(hidden))
        before = inventory.take(store, seen, hidden, watched)
        if not _is_large(store):
            before.modes.update(inventory.read_modes(root, _unread(store, tree, before)))
        inventory.save(store, run, before)
        return snapshots.record(store, tree, seen)


def complete(root: Path, run: str, opening: Snapshot) -> None:
    """Do, while the run is under way, what is too slow for its start."""
    # A snapshot borrows the repository's objects, which the agent might destroy.
    snapshots.keep(root, run, opening.tree)
    store = shadow.of(root)
    if _is_large(store) and store.user_index and (before := inventory.load(store, run)):
        shutil.copy2(store.user_index, _old_index(store, run))
        later = inventory.read_modes(
            root, _unread(store, opening.tree, before), unchanged_since=before.taken
        )
        inventory.save(store, run, before._replace(modes=later | before.modes))


def close(root: Path, run: str, opening: Snapshot, written: Collection[str]) -> Closing:
    """The project as it is now, seen as the end of this run. `written` are the files that its edit tools wrote."""
    store = shadow.of(root)
    with snapshots.explaining_failure(root), _touched(store, run) as touched:
        tree, seen = snapshots.look_again(store)
        tree, differences = _with_what_went_out_of_view(store, opening.tree, tree, seen)
        found = extras.none()
        if before := inventory.load(store, run):
            comparison = Comparison(store, before, seen, differences, written)
            comparison.find_moves()
            comparison.find_edits()
            comparison.find_new_files(opening.tree, tree)
            comparison.find_modes(_suspects(before, seen, touched))
            comparison.find_what_must_stay()
            found = comparison.extras
            tree = trees.edit(store, tree, _private_files(before, comparison, differences))
        snapshot = snapshots.record(store, tree, seen)._replace(lost=tuple(found.lost))
        in_trees = snapshots.real_differences(store, opening.tree, tree) if differences else []
        return Closing(snapshot, found, found.changed([difference.path for difference in in_trees]))


def keep(root: Path, run: str, opening: Snapshot, closing: Closing) -> None:
    """Keep what undo needs of a run."""
    if closing.changed:
        snapshots.keep(root, run, opening.tree, closing.snapshot.tree)
        with snapshots.explaining_failure(root):
            extras.save(shadow.of(root), run, closing.extras)


def release(root: Path, run: str) -> None:
    """Drop what was needed only to close the run."""
    store = shadow.of(root)
    for file in (private.path(store, f"{run}.inventory"), _old_index(store, run)):
        file.unlink(missing_ok=True)


def _with_what_went_out_of_view(
    store: Shadow, old: str, new: str, seen: Scan
) -> tuple[str, list[trees.Difference]]:
    """The new tree with the old one's files that are ignored or skipped now, and how the two then differ."""
    differences = trees.differences(store, old, new) if old != new else []
    unseen = {*seen.ignored, *seen.skipped}
    if not (
        hidden := [
            path for path, _, now in differences if not now and trees.is_within(path, unseen)
        ]
    ):
        return new, differences
    again = Scan(store, store.root, {}, {})
    again.add(hidden, scan.TRACKED)
    seen.skipped = [path for path in seen.skipped if path not in again.edits]
    new = trees.edit(store, new, again.edits)
    return new, trees.differences(store, old, new)


def _private_files(
    before: Inventory, comparison: Comparison, differences: list[trees.Difference]
) -> trees.Edits:
    """Edits that take out of the closing tree what was ignored before the run, wherever it is now."""
    return {
        path: None
        for path, old, new in differences
        if new
        and (
            trees.is_within(path, comparison.private)
            or (not old and trees.is_within(path, before.uncovered))
        )
    }


def _is_large(store: Shadow) -> bool:
    return bool(store.user_index and shadow.size_of(store.user_index) > MAX_SMALL_INDEX_BYTES)


def _unread(store: Shadow, tree: str, before: Inventory) -> list[str]:
    names = git.split(store.run("ls-tree", "-r", "-z", "--name-only", tree))
    return [path for path in names if path not in before.modes]


def _old_index(store: Shadow, run: str) -> Path:
    return private.path(store, f"{run}.index")


@contextmanager
def _touched(store: Shadow, run: str) -> Iterator[Iterable[str] | None]:
    """In a large repository, the tracked files whose status changed during the run. Git finds them meanwhile."""
    if not (store.user_index and _old_index(store, run).exists()):
        yield None
        return
    with git.started(
        store.root, *snapshots.CHANGED, env={"GIT_INDEX_FILE": str(_old_index(store, run))}
    ) as comparing:

        def paths() -> Iterator[str]:
            with suppress(RoError):  # the run may have broken the repository
                yield from index.changed(git.finish(comparing))

        yield paths()


def _suspects(before: Inventory, seen: Scan, touched: Iterable[str] | None) -> Iterable[str]:
    """The files and folders whose mode may have changed."""
    if touched is None:
        return before.modes
    folders = [path for path, mode in before.modes.items() if stat.S_ISDIR(mode)]
    return [*folders, *seen.permissions, *touched]
