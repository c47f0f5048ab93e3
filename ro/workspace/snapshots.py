"""Snapshots: the exact bytes of a project's files, as a tree in its shadow."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ro.errors import FAILED, RoError
from ro.workspace import git, index, nested, notes, shadow, trees
from ro.workspace.keeping import keep, prune
from ro.workspace.notes import Notes
from ro.workspace.scan import Known, Scan, file_status
from ro.workspace.shadow import Shadow

__all__ = ["Change", "Snapshot", "changes", "diff", "keep", "prune", "take"]

# Whatever the user chose to overlook, we want every file whose status differs from the index.
_STRICT = (
    "core.fileMode=true",
    "core.symlinks=true",
    "core.trustctime=true",
    "core.checkStat=default",
)
CHANGED = (
    *(word for setting in _STRICT for word in ("-c", setting)),
    "diff-files",
    "-z",
    "--ignore-submodules",
)
UNTRACKED = ("ls-files", "-z", "--others", "--directory")


class Snapshot(NamedTuple):
    tree: str
    head: str | None  # the user's HEAD commit
    skipped: tuple[str, ...]  # files and folders that are not ignored, and yet not covered
    lost: tuple[str, ...] = ()  # at the end of a run: what is gone, and in no snapshot


class Change(NamedTuple):
    path: str
    status: str  # added, modified or deleted


def take(root: Path) -> Snapshot:
    """Record the project as it is. Any number may run at once or be killed."""
    store = shadow.of(root)
    with explaining_failure(root):
        return record(store, *look_again(store))


@contextmanager
def explaining_failure(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RoError(f"Could not take a snapshot of {root}: {error}", FAILED) from error


def record(store: Shadow, tree: str, scan: Scan) -> Snapshot:
    uncovered = frozenset(scan.skipped + scan.ignored)
    notes.write(store, tree, Notes(uncovered, frozenset(scan.empty_folders), scan.permissions))
    return Snapshot(tree, store.head, tuple(sorted(set(scan.skipped))))


def look_again(store: Shadow) -> tuple[str, Scan]:
    """`look`, which reads only the files that changed since the last time."""
    known = store.load("known", {})
    tree, scan = look(store, known)
    if scan.known != known:
        store.save("known", scan.known)
    return tree, scan


def look(store: Shadow, known: Known) -> tuple[str, Scan]:
    return nested.read_all(store, lambda repository: _look_at_one(repository, known))


def _look_at_one(store: Shadow, known: Known) -> tuple[str, Scan]:
    root = store.root
    if not store.user_index:
        scan = Scan(store, root, {"GIT_DIR": str(store.folder), "GIT_WORK_TREE": str(root)}, known)
        scan.untracked(sorted(os.listdir(root)))
        return trees.edit(store, None, scan.edits), scan
    while True:
        version = index.version(store)
        with git.started(root, *CHANGED) as comparing, git.started(root, *UNTRACKED) as listing:
            staged = index.staged(store, version)
            doubtful = staged.doubtful | index.changed(git.finish(comparing))
            others = [path.rstrip("/") for path in git.split(git.finish(listing))]
        if index.version(store) == version:  # or else the three did not see the same index
            break
    scan = Scan(store, root, {}, known)
    scan.untracked(sorted({*others, *scan.tracked(doubtful)}))
    return trees.edit(store, staged.tree, scan.edits), scan


def changes(root: Path, before_tree: str, after_tree: str) -> list[Change]:
    """A file that only came into view, or went out of it, was neither added nor deleted."""
    return [
        change_of(found) for found in real_differences(shadow.of(root), before_tree, after_tree)
    ]


def uncovered(root: Path, tree: str, paths: Sequence[str]) -> list[str]:
    """Those of the paths that lie in what this snapshot ignored or skipped, and that it does not hold."""
    store = shadow.of(root)
    known = notes.read(store, tree) or Notes()
    return [
        path
        for path in paths
        if trees.is_within(path, known.uncovered) and not trees.find(store, tree, path)
    ]


def change_of(difference: trees.Difference) -> Change:
    return Change(
        difference.path,
        "added" if not difference.old else "modified" if difference.new else "deleted",
    )


def diff(
    root: Path, before_tree: str, after_tree: str, paths: Sequence[str] = ()
) -> Iterator[bytes]:
    """The same changes as a patch for `git apply`, line by line. `paths` are plain names of files or folders."""
    store = shadow.of(root)
    real, chosen = real_differences(store, before_tree, after_tree), set(paths)
    edits = {path: new for path, _, new in real if not chosen or trees.is_within(path, chosen)}
    options = ("--patch", "--binary", "--find-renames")
    return trees.compare(store, before_tree, trees.edit(store, before_tree, edits), options, ())


def real_differences(store: Shadow, before: str, after: str) -> list[trees.Difference]:
    """Without those that come from what either snapshot left out."""
    earlier, later = notes.read(store, before), notes.read(store, after)

    def is_real(found: trees.Difference) -> bool:
        if not (earlier and later) or (found.old and found.new):
            return True
        if found.new:
            return not trees.is_within(found.path, earlier.uncovered)
        return not (
            trees.is_within(found.path, later.uncovered) and file_status(store.root, found.path)
        )

    return list(filter(is_real, trees.differences(store, before, after)))
