"""Replacing a tree's pointers to other repositories with the files that they stand for."""

import os
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import nested, object_store, trees
from ro.git.nested import NestedRepositories
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry


class AlignedTrees(NamedTuple):
    """Two trees that are fit to compare."""

    old: str
    new: str
    skipped: tuple[str, ...]  # submodules that differ, in files that could not be read


def expand(root: Path, tree: str) -> str:
    """Return the tree with each submodule's files. One whose commit we lack stays a pointer."""
    if not os.path.lexists(root / ".gitmodules"):
        return tree
    store = object_store.open_store(root)
    return _expand_tree(store, NestedRepositories(store), tree, root)


def align(store: ObjectStore, old: str, new: str, with_clones: bool) -> AlignedTrees:
    """Make two trees fit to compare where they hold other repositories.

    `with_clones` gives a clone that only the new tree has its own HEAD as the old side.
    """
    repositories = NestedRepositories(store)
    sides = AlignedTrees(old, new, ())
    done: set[str] = set()
    while places := _find_differing_repositories(store, sides) - done:
        # Outer repositories go first, since their files can reveal inner ones.
        outermost = {path for path in places if places.isdisjoint(trees.parents(path))}
        for path in sorted(outermost):
            sides = _align_one(store, repositories, sides, path, with_clones)
        done |= outermost
    return sides


def _expand_tree(
    store: ObjectStore, repositories: NestedRepositories, tree: str, folder: Path
) -> str:
    listed = trees.parse_ls_tree(store.run("ls-tree", "-r", "-d", "-z", tree))
    commits = {path: entry.oid for path, entry in listed.items() if _is_pointer(entry)}
    for path in commits:
        repositories.open(folder / path)  # lets the store read its objects
    grafts = {}
    for path, commit in commits.items():
        inner_tree = _expand_commit(store, repositories, commit, folder / path)
        if inner_tree:
            grafts[path] = inner_tree
    return trees.graft(store, tree, grafts)


def _expand_commit(
    store: ObjectStore, repositories: NestedRepositories, commit: str, folder: Path
) -> str | None:
    """Return the expanded tree of a commit of the repository at `folder`, if we have it."""
    output = store.run("rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}", ok=(0, 1, 128))
    tree = output.decode().strip()
    if not tree:
        return None
    return _expand_tree(store, repositories, tree, folder)


def _find_differing_repositories(store: ObjectStore, sides: AlignedTrees) -> set[str]:
    """Return the pointers that differ, and the checked-out repositories with added files."""
    differences = trees.list_differences(store, sides.old, sides.new)
    pointers = {path for path, old, new in differences if _is_pointer(old) or _is_pointer(new)}
    folders = trees.all_parents(path for path, old, _ in differences if not old)
    return pointers | {folder for folder in folders if nested.is_checked_out(store.root / folder)}


def _align_one(
    store: ObjectStore,
    repositories: NestedRepositories,
    sides: AlignedTrees,
    path: str,
    with_clones: bool,
) -> AlignedTrees:
    folder = store.root / path
    checkout = repositories.open(folder)
    head = checkout.head if checkout else None

    def find_files(commit: str | None) -> TreeEntry | None:
        if not commit:
            return None
        tree = _expand_commit(store, repositories, commit, folder)
        return TreeEntry(trees.FOLDER, tree) if tree else None

    def find_side(tree: str) -> TreeEntry | None:
        entry = trees.find_entry(store, tree, path)
        if entry and _is_pointer(entry):
            return find_files(entry.oid) or entry
        return entry

    old = find_side(sides.old)
    new = find_side(sides.new)
    skipped = sides.skipped
    if _is_pointer(new) or (_is_pointer(old) and new is not None):
        skipped += (path,)
    if _is_pointer(new) and _is_folder(old):
        new = old  # its files are out of sight, not deleted
    elif _is_pointer(old) and _is_folder(new):
        old = find_files(head) or new  # the edits on top of its HEAD can still be told
    elif with_clones and checkout and not old and not _is_tracked(folder):
        old = find_files(head)
    old_tree = trees.edit(store, sides.old, {path: old})
    new_tree = trees.edit(store, sides.new, {path: new})
    return AlignedTrees(old_tree, new_tree, skipped)


def _is_pointer(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.mode == trees.SUBMODULE


def _is_folder(entry: TreeEntry | None) -> bool:
    return entry is not None and entry.mode == trees.FOLDER


def _is_tracked(folder: Path) -> bool:
    command = ("--literal-pathspecs", "ls-files", "--", folder.name)
    return bool(git.run(folder.parent, *command, ok=(0, 128)))
