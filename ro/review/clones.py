"""Which part of a repository inside the project belongs to the project's change."""

from pathlib import Path

from ro import git, worktrees
from ro.git import nested, object_store, revisions, trees
from ro.git.object_store import ObjectStore
from ro.git.submodules import AlignedTrees
from ro.review import reflog
from ro.snapshots import capture
from ro.snapshots.capture import Snapshot


def working_tree(root: Path) -> Snapshot:
    """It also names as skipped the files in a submodule that is not checked out, which git does not look at."""
    now = capture.working_tree(root)
    occupied = [
        path
        for path in not_checked_out(root)
        if (root / path).is_dir() and any((root / path).iterdir())
    ]
    return now._replace(skipped=tuple(sorted({*now.skipped, *occupied})))


def not_checked_out(root: Path) -> list[str]:
    """Such submodules."""
    if not (root / ".gitmodules").exists() or not object_store.is_repository(root):
        return []
    rows = git.split_nul(git.run(root, "ls-files", "--stage", "-z"))
    pointers = [row.partition("\t")[2] for row in rows if row.startswith(f"{trees.SUBMODULE:o} ")]
    return [path for path in pointers if not nested.is_checked_out(root / path)]


def is_idle_worktree(root: Path, path: str) -> bool:
    """Whether this is a linked worktree of the project that has no edits, and no commits that HEAD lacks."""
    folder = root / path
    if str(folder) not in worktrees.list_worktrees(str(root)):
        return False
    head = revisions.find_commit(folder, "HEAD")
    if not head or not revisions.find_commit(root, "HEAD"):
        return False
    return revisions.merge_base(root, head) == head and not has_edits(folder)


def has_edits(root: Path) -> bool:
    return bool(git.run(root, "status", "--porcelain", "--untracked-files=normal"))


def compared(root: Path, old: str, now: str, since: float | None = None) -> AlignedTrees:
    """In a clone that `old` lacks, the change is the uncommitted work and the commits that came from no remote.

    Commits that were made in it after the time `since` count even if they have been pushed.
    """
    sides = revisions.align_trees(root, old, now, is_working_tree=True)
    if sides.old == old:
        return sides
    store = object_store.open_store(root)
    brought_in = trees.list_differences(store, old, sides.old)
    folders = {folder for path, was, _ in brought_in if not was for folder in trees.parents(path)}
    edits: dict[str, trees.TreeEntry | None] = {}
    for path in folders:
        if nested.is_checked_out(root / path) and not trees.find_entry(store, old, path):
            edits |= _taken_back(store, path, since)
    return sides._replace(old=trees.edit(store, sides.old, edits))


def _taken_back(store: ObjectStore, clone: str, since: float | None) -> trees.TreeEdits:
    """The edits that undo the clone's own commits."""
    head = revisions.find_commit(store.root / clone, "HEAD")
    if not head:
        return {}
    start = _last_foreign_commit(store.root / clone, head, since) or store.write("tree", b"")
    return {
        f"{clone}/{path}": before
        for path, now, before in trees.list_differences(store, head, start)
        if not any(entry and entry.mode == trees.SUBMODULE for entry in (now, before))
    }


def _last_foreign_commit(folder: Path, head: str, since: float | None) -> str | None:
    """The one on which the clone's own commits build. None if all are its own."""
    log = [reflog.parse(line) for line in reversed(reflog.lines(folder))]
    recent = [
        entry.commit
        for entry in log
        if since is not None and entry.at >= int(since) and _made_a_commit(entry)
    ]
    first = next(
        (commit for commit in recent if revisions.merge_base(folder, commit) == commit), None
    )
    tip = revisions.find_commit(folder, f"{first}^") if first else head
    if not tip:
        return None
    # A clone of a tag, or a shallow fetch, leaves no remote branch to tell by.
    shallow = folder / git.run_text(folder, "rev-parse", "--git-path", "shallow")
    fetched = [entry.commit for entry in log if entry.action.startswith("clone:")]
    fetched += shallow.read_text().split() if shallow.exists() else []
    asked = (
        "rev-list",
        "--boundary",
        "--ignore-missing",
        "--stdin",
        tip,
        "--not",
        "--remotes",
        "--",
    )
    listed = git.run_text(
        folder, *asked, stdin="".join(f"^{commit}\n" for commit in fetched).encode()
    ).split()
    if not listed:
        return tip
    return next((line.removeprefix("-") for line in listed if line.startswith("-")), None)


def _made_a_commit(entry: reflog.Entry) -> bool:
    return entry.action.startswith(reflog.OWN) or entry.action.partition(":")[0].endswith(
        ("(pick)", "(continue)")
    )
