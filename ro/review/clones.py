"""Which part of a repository inside the project belongs to the project's change."""

from pathlib import Path

from ro.workspace import git, nested, revisions, shadow, trees
from ro.workspace.shadow import Shadow
from ro.workspace.snapshots import Snapshot
from ro.workspace.submodules import Sides


def working_tree(root: Path) -> Snapshot:
    """It also names as skipped the files in a submodule that is not checked out, which git does not look at."""
    now = revisions.working_tree(root)
    occupied = [path for path in not_checked_out(root) if (root / path).is_dir() and any((root / path).iterdir())]
    return now._replace(skipped=tuple(sorted({*now.skipped, *occupied})))


def not_checked_out(root: Path) -> list[str]:
    """Such submodules."""
    if not (root / ".gitmodules").exists() or not shadow.is_repository(root):
        return []
    rows = git.split(git.run(root, "ls-files", "--stage", "-z"))
    pointers = [row.partition("\t")[2] for row in rows if row.startswith(f"{trees.SUBMODULE:o} ")]
    return [path for path in pointers if not nested.is_checked_out(root / path)]


def compared(root: Path, old: str, now: str, all_if_local: bool = False) -> Sides:
    """In a clone that `old` lacks, the change is the uncommitted work and the commits that no remote has.

    One without remotes has only the first, as a project would; with `all_if_local`, all its files are new.
    """
    sides = revisions.aligned(root, old, now, is_working_tree=True)
    if sides.old == old:
        return sides
    store = shadow.of(root)
    brought_in = trees.differences(store, old, sides.old)
    folders = {folder for path, was, _ in brought_in if not was for folder in trees.parents(path)}
    edits: dict[str, trees.Entry | None] = {}
    for path in folders:
        if nested.is_checked_out(root / path) and not trees.find(store, old, path):
            edits |= _taken_back(store, path, all_if_local)
    return sides._replace(old=trees.edit(store, sides.old, edits))


def _taken_back(store: Shadow, clone: str, all_if_local: bool) -> trees.Edits:
    """The edits that undo the clone's own commits."""
    folder = store.root / clone
    listed = git.text(folder, "rev-list", "--boundary", "HEAD", "--not", "--remotes", "--", ok=(0, 128)).split()
    published = [line.removeprefix("-") for line in listed if line.startswith("-")]
    if not listed or not (published or all_if_local):
        return {}
    start = published[0] if published else store.write("tree", b"")
    return {
        f"{clone}/{path}": before
        for path, now, before in trees.differences(store, listed[0], start)
        if not any(entry and entry.mode == trees.SUBMODULE for entry in (now, before))
    }
