"""Taking and comparing snapshots: the exact bytes of a project's files, as a tree in its store."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.errors import FAILED, RoError
from ro.git import index, nested, object_store, submodules, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import FileChange
from ro.snapshots import filesystem, user_index
from ro.snapshots.scan import FolderScan, HashCache, build_ignore_env

_HASH_CACHE = "known"


class Snapshot(NamedTuple):
    """A project at one moment."""

    tree: str
    head: str | None  # the user's HEAD commit
    skipped: tuple[str, ...]  # files and folders that are not ignored, and yet not covered
    lost: tuple[str, ...] = ()  # at the end of a run: what is gone, and in no snapshot


class ScannedTree(NamedTuple):
    """A tree of a project's files, and the scan that knows what it leaves out."""

    tree: str
    scan: FolderScan


def take_snapshot(root: Path) -> Snapshot:
    """Record the project as it is. Any number may run at once or be killed."""
    store = object_store.open_store(root)
    with explain_os_errors(root):
        tree, scan = scan_project(store)
        return record_snapshot(store, tree, scan)


def working_tree(root: Path) -> Snapshot:
    """Record what `git add --all` would stage, in nested repositories too.

    Unlike a snapshot, this has line ends and filters applied, so it compares with commits. It has a
    snapshot's limits on untracked files.
    """
    store = object_store.open_store(root)
    if not store.user_index:
        object_store.raise_if_refused(root)
        return take_snapshot(root)
    tree, scan = _scan_all_repositories(store, _stage_everything)
    return Snapshot(submodules.expand(root, tree), store.head, tuple(sorted(scan.skipped)))


@contextmanager
def explain_os_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RoError(f"Could not take a snapshot of {root}: {error}", FAILED) from error


def scan_project(store: ObjectStore, update_cache: bool = True) -> ScannedTree:
    """Write the project's tree, reading only the files that changed since the last time."""
    hashes = store.load(_HASH_CACHE, {})
    scanned = _scan_all_repositories(store, lambda repository: _scan_one(repository, hashes))
    if update_cache and scanned.scan.hashes != hashes:
        store.save(_HASH_CACHE, scanned.scan.hashes)
    return scanned


def record_snapshot(store: ObjectStore, tree: str, scan: FolderScan) -> Snapshot:
    """Make a snapshot of a scanned tree, by saving what the scan left out."""
    found = SnapshotNotes(
        frozenset(scan.uncovered), frozenset(scan.empty_folders), scan.permissions
    )
    write_notes(store, tree, found)
    return Snapshot(tree, store.head, tuple(sorted(set(scan.skipped))))


def list_changes(root: Path, before_tree: str, after_tree: str) -> list[FileChange]:
    """Return the files that really changed between two snapshots."""
    differences = list_real_differences(object_store.open_store(root), before_tree, after_tree)
    return [trees.to_file_change(difference) for difference in differences]


def stream_patch(
    root: Path, before_tree: str, after_tree: str, paths: Sequence[str] = ()
) -> Iterator[bytes]:
    """Yield the lines of a patch for `git apply`, with the real changes between two snapshots.

    `paths` narrows it to these plain names of files or folders.
    """
    store = object_store.open_store(root)
    chosen = set(paths)
    edits = {
        path: new
        for path, _, new in list_real_differences(store, before_tree, after_tree)
        if not chosen or trees.is_within(path, chosen)
    }
    narrowed_tree = trees.edit(store, before_tree, edits)
    options = ("--patch", "--binary", "--find-renames")
    return trees.stream_diff(store, before_tree, narrowed_tree, options, ())


def list_real_differences(
    store: ObjectStore, before: str, after: str
) -> list[trees.TreeDifference]:
    """Compare two snapshots. A file that only came into view, or went out of it, does not count."""
    before_notes = read_notes(store, before)
    after_notes = read_notes(store, after)
    differences = trees.list_differences(store, before, after)
    if not before_notes or not after_notes:
        return differences

    def is_real(difference: trees.TreeDifference) -> bool:
        path = difference.path
        if not difference.old:
            return not trees.is_within(path, before_notes.uncovered)
        if not difference.new and trees.is_within(path, after_notes.uncovered):
            return filesystem.stat_file(store.root, path) is None
        return True

    return list(filter(is_real, differences))


def filter_uncovered(root: Path, tree: str, paths: Sequence[str]) -> list[str]:
    """Return the paths that lie in what a snapshot ignored or skipped, and that it lacks."""
    store = object_store.open_store(root)
    places = (read_notes(store, tree) or SnapshotNotes()).uncovered
    candidates = [path for path in paths if trees.is_within(path, places)]
    return [path for path in candidates if not trees.find_entry(store, tree, path)]


def _scan_all_repositories(
    store: ObjectStore, scan_repository: Callable[[ObjectStore], ScannedTree]
) -> ScannedTree:
    """Scan the project and each repository that the scans come upon, into one tree and one scan."""
    repositories = nested.NestedRepositories(store)

    def descend(outer: ObjectStore) -> ScannedTree:
        tree, scan = scan_repository(outer)
        grafts = {}
        for path in scan.repositories:
            with suppress(RoError):  # a damaged repository must not cost the project its snapshot
                inner = repositories.open(outer.root / path)
                if inner:
                    scanned = descend(inner)
                    grafts[path] = scanned.tree
                    scan.include_nested(path, scanned.scan)
            if path not in grafts:
                scan.skipped.append(path)
        return ScannedTree(trees.graft(store, tree, grafts), scan)

    return descend(store)


def _scan_one(store: ObjectStore, hashes: HashCache) -> ScannedTree:
    """Write the exact files of one repository, or of a folder outside git."""
    root = store.root
    if not store.user_index:
        scan = FolderScan(store, root, build_ignore_env(store, root), hashes)
        scan.add_untracked(sorted(os.listdir(root)))
        return ScannedTree(trees.edit(store, None, scan.edits), scan)
    while True:
        version = user_index.read_version(store)
        with (
            git.spawn(root, *index.LIST_CHANGED) as comparing,
            git.spawn(root, *index.LIST_UNTRACKED) as listing,
        ):
            staged = user_index.read_staged(store, version)
            changed = index.parse_changed(git.finish(comparing))
            untracked = index.parse_untracked(git.finish(listing))
        # Otherwise the three did not see the same index.
        if user_index.read_version(store) == version:
            break
    scan = FolderScan(store, root, earlier_hashes=hashes)
    now_folders = scan.check_tracked(staged.doubtful | changed)
    scan.add_untracked(sorted({*untracked, *now_folders}))
    return ScannedTree(trees.edit(store, staged.tree, scan.edits), scan)


def _stage_everything(store: ObjectStore) -> ScannedTree:
    """Do `git add --all` for one repository, in a copy of its index."""
    root = store.root
    with index.copy_user_index(store) as env:
        scan = FolderScan(store, root)
        for path in index.list_submodules(store, env):
            if nested.is_checked_out(root / path):
                scan.repositories.append(path)
        exclusions = [f":(exclude,literal){path}" for path in scan.repositories]
        git.run(root, "add", "--update", "--", *exclusions, env=env)
        scan.add_untracked(index.parse_untracked(git.run(root, *index.LIST_UNTRACKED, env=env)))
        if scan.edits:
            command = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            git.run(root, *command, stdin=git.join_nul(scan.edits), env=env)
        return ScannedTree(index.write_tree(store, env), scan)


class SnapshotNotes(NamedTuple):
    """Stored by position since 0.1.0, so a new field goes last and has a default."""

    # Files and folders that were there, but ignored or skipped.
    uncovered: frozenset[str] = frozenset()
    empty_folders: frozenset[str] = frozenset()
    permissions: dict[str, int] = {}  # noqa: RUF012


def read_notes(store: ObjectStore, tree: str) -> SnapshotNotes | None:
    """Return a tree's notes, or None if it is no snapshot of the user's folder."""
    fields = store.load(f"notes/{tree}", None)
    return SnapshotNotes(*fields) if fields else None


def write_notes(store: ObjectStore, tree: str, new: SnapshotNotes) -> None:
    """Save a tree's notes.

    Snapshots can share a tree. What any of them left out counts, which errs towards deleting
    nothing.
    """
    earlier = read_notes(store, tree) or SnapshotNotes()
    merged = new._replace(uncovered=new.uncovered | earlier.uncovered)
    store.save(f"notes/{tree}", tuple(merged))
