"""Three-way merges of files and of whole trees."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ro.workspace import git, shadow, trees
from ro.workspace.shadow import Shadow
from ro.workspace.trees import Entry

_BINARY = 255


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]


def merge(
    root: Path, base: str, ours: str, theirs: str, labels: tuple[str, str] = ("ours", "theirs")
) -> Merged:
    """Where there is a conflict, the tree holds text with markers, else the side that still has the file, else ours."""
    store = shadow.of(root)
    our_edits = {path: new for path, _, new in trees.differences(store, base, ours)}
    our_files = {path for path, new in our_edits.items() if new}
    our_folders = {folder for path in our_files for folder in trees.parents(path)}
    edits, conflicts = {}, []
    for path, old, new in trees.differences(store, base, theirs):
        if new and (path in our_folders or not our_files.isdisjoint(trees.parents(path))):
            is_clean = False  # a file on one side, a folder on the other
        elif not new and path in our_folders:
            is_clean = True
        else:
            edits[path], is_clean = merge_file(store, old, our_edits.get(path, old), new, labels)
        if not is_clean:
            conflicts.append(path)
    return Merged(trees.edit(store, ours, edits), conflicts)


def merge_file(
    store: Shadow,
    base: Entry | None,
    ours: Entry | None,
    theirs: Entry | None,
    labels: tuple[str, str] = ("", ""),
) -> tuple[Entry | None, bool]:
    """The result, and whether it is free of conflicts."""
    if ours in (base, theirs):
        return theirs, True
    if theirs == base:
        return ours, True
    if not (ours and theirs and all(side.is_file for side in (base, ours, theirs) if side)):
        return ours or theirs, False
    mode = theirs.mode if base and ours.mode == base.mode else ours.mode
    if ours.oid == theirs.oid or (base and base.oid in (ours.oid, theirs.oid)):
        return Entry(mode, theirs.oid if base and ours.oid == base.oid else ours.oid), True
    with ExitStack() as stack:
        read = stack.enter_context(store.reader())
        sides = [stack.enter_context(store.scratch()) for _ in range(3)]
        for path, side in zip(sides, (ours, base, theirs), strict=True):
            path.write_bytes(read(side.oid) if side else b"")
        command = (
            "merge-file",
            "--stdout",
            "-L",
            labels[0],
            "-L",
            "base",
            "-L",
            labels[1],
            *map(str, sides),
        )
        with git.started(store.folder, *command, env=store.env) as process:
            merged = git.finish(process, ok=(*range(128), _BINARY))  # the number of conflicts
    if process.returncode == _BINARY:
        return ours, False
    return Entry(mode, store.write("blob", merged)), process.returncode == 0
