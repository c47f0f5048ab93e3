"""Turning the pointers to other repositories in a committed tree into the files that they stand for."""

from pathlib import Path
from typing import NamedTuple

from ro.workspace import git, nested, trees
from ro.workspace.nested import Repositories
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Entry


class Sides(NamedTuple):
    old: str
    new: str
    skipped: tuple[str, ...]  # submodules that differ, in files that could not be read


def expanded(store: Shadow, repositories: Repositories, tree: str, folder: Path) -> str:
    """The tree of the repository at `folder`, with each submodule's files. One whose commit we lack stays a pointer."""
    rows = [row.split("\t", 1) for row in git.split(store.run("ls-tree", "-r", "-d", "-z", tree))]
    pointers = {path: fields.split()[2] for fields, path in rows if fields.split()[1] == "commit"}
    for path in pointers:
        repositories.open(folder / path)
    found = {
        path: _files_of(store, repositories, commit, folder / path)
        for path, commit in pointers.items()
    }
    return trees.graft(store, tree, {path: files for path, files in found.items() if files})


def align(store: Shadow, old: str, new: str, with_clones: bool) -> Sides:
    """See `revisions.aligned`. Outer repositories go first, since their files can reveal inner ones."""
    repositories = Repositories(store)
    sides, done = Sides(old, new, ()), set[str]()
    while places := _places(store, sides) - done:
        outermost = {path for path in places if places.isdisjoint(trees.parents(path))}
        for path in sorted(outermost):
            sides = _align_one(store, repositories, sides, path, with_clones)
        done |= outermost
    return sides


def _places(store: Shadow, sides: Sides) -> set[str]:
    """The pointers that differ, and the checked-out repositories with added files."""
    differences = trees.differences(store, sides.old, sides.new)
    pointers = {path for path, old, new in differences if _is_pointer(old) or _is_pointer(new)}
    folders = {folder for path, old, _ in differences if not old for folder in trees.parents(path)}
    return pointers | {folder for folder in folders if nested.is_checked_out(store.root / folder)}


def _align_one(
    store: Shadow, repositories: Repositories, sides: Sides, path: str, with_clones: bool
) -> Sides:
    folder = store.root / path
    checkout = repositories.open(folder)

    def files(commit: str | None) -> Entry | None:
        tree = commit and _files_of(store, repositories, commit, folder)
        return Entry(trees.FOLDER, tree) if tree else None

    found = (trees.find(store, tree, path) for tree in (sides.old, sides.new))
    was, now = (files(side.oid) or side if side and _is_pointer(side) else side for side in found)
    is_unread = _is_pointer(now) or (_is_pointer(was) and now is not None)
    if _is_pointer(now) and _is_folder(was):
        now = was  # its files are out of sight, not deleted
    elif _is_pointer(was) and _is_folder(now):
        was = (
            files(checkout.head if checkout else None) or now
        )  # the edits on top of its HEAD can still be told
    elif with_clones and checkout and not was and not _is_tracked(folder):
        was = files(checkout.head)
    old, new = (
        trees.edit(store, tree, {path: side}) for tree, side in ((sides.old, was), (sides.new, now))
    )
    return Sides(old, new, (*sides.skipped, path) if is_unread else sides.skipped)


def _files_of(store: Shadow, repositories: Repositories, commit: str, folder: Path) -> str | None:
    tree = (
        store.run("rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}", ok=(0, 1, 128))
        .decode()
        .strip()
    )
    return expanded(store, repositories, tree, folder) if tree else None


def _is_pointer(entry: Entry | None) -> bool:
    return bool(entry and entry.mode == trees.SUBMODULE)


def _is_folder(entry: Entry | None) -> bool:
    return bool(entry and entry.mode == trees.FOLDER)


def _is_tracked(folder: Path) -> bool:
    return bool(
        git.run(folder.parent, "--literal-pathspecs", "ls-files", "--", folder.name, ok=(0, 128))
    )
