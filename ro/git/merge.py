"""Three-way merges of files and of whole trees."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import object_store, trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry

# `git merge-file` exits with the number of conflicts, or with this for a binary file.
_EXIT_BINARY = 255
_EXIT_CODES = (*range(128), _EXIT_BINARY)


class MergedTree(NamedTuple):
    tree: str
    conflicts: list[str]


class MergedFile(NamedTuple):
    entry: TreeEntry | None
    is_clean: bool


def merge_trees(
    root: Path, base: str, ours: str, theirs: str, labels: tuple[str, str] = ("ours", "theirs")
) -> MergedTree:
    """Merge two trees.

    At a conflict, the result holds text with markers, else the side that still has the file, else
    ours.
    """
    store = object_store.open_store(root)
    our_edits = {path: new for path, _, new in trees.list_differences(store, base, ours)}
    our_files = {path for path, new in our_edits.items() if new}
    our_folders = trees.all_parents(our_files)
    edits = {}
    conflicts = []
    for path, old, new in trees.list_differences(store, base, theirs):
        if new and (path in our_folders or not our_files.isdisjoint(trees.parents(path))):
            conflicts.append(path)  # a file on one side, a folder on the other
            continue
        if not new and path in our_folders:
            continue  # both sides removed the file, and ours put a folder there
        merged = merge_file(store, old, our_edits.get(path, old), new, labels)
        edits[path] = merged.entry
        if not merged.is_clean:
            conflicts.append(path)
    return MergedTree(trees.edit(store, ours, edits), conflicts)


def merge_file(
    store: ObjectStore,
    base: TreeEntry | None,
    ours: TreeEntry | None,
    theirs: TreeEntry | None,
    labels: tuple[str, str] = ("", ""),
) -> MergedFile:
    """Merge the content and the mode of one file. None is a side that lacks it."""
    if ours in (base, theirs):
        return MergedFile(theirs, is_clean=True)
    if theirs == base:
        return MergedFile(ours, is_clean=True)
    if not ours or not theirs:
        return MergedFile(ours or theirs, is_clean=False)
    if not all(side.is_file for side in (base, ours, theirs) if side):
        return MergedFile(ours, is_clean=False)

    mode = theirs.mode if base and ours.mode == base.mode else ours.mode
    if base and ours.oid == base.oid:
        return MergedFile(TreeEntry(mode, theirs.oid), is_clean=True)
    if theirs.oid == ours.oid or (base and theirs.oid == base.oid):
        return MergedFile(TreeEntry(mode, ours.oid), is_clean=True)

    with ExitStack() as stack:
        read = stack.enter_context(store.reader())
        command = ["merge-file", "--stdout", "-L", labels[0], "-L", "base", "-L", labels[1]]
        for side in (ours, base, theirs):
            path = stack.enter_context(store.scratch())
            path.write_bytes(read(side.oid) if side else b"")
            command.append(str(path))
        with git.spawn(store.folder, *command, env=store.env) as process:
            content = git.finish(process, ok=_EXIT_CODES)
    if process.returncode == _EXIT_BINARY:
        return MergedFile(ours, is_clean=False)
    return MergedFile(TreeEntry(mode, store.write("blob", content)), process.returncode == 0)
