"""Tells which part of a repository inside the project belongs to the project's change."""

from pathlib import Path

from ro import git, worktrees
from ro.git import nested, object_store, revisions, submodules, trees
from ro.git.object_store import ObjectStore
from ro.git.submodules import AlignedTrees
from ro.review import git_cache, reflog
from ro.snapshots import capture
from ro.snapshots.capture import Snapshot


def snapshot_working_tree(root: Path) -> Snapshot:
    """Take a snapshot of the working tree for a review.

    Git does not look at the files in a submodule that is not checked out, so it counts as skipped.
    """
    now = capture.working_tree(root)
    skipped = set(now.skipped)
    for path in list_absent_submodules(root):
        if (root / path).is_dir() and any((root / path).iterdir()):
            skipped.add(path)
    return now._replace(skipped=tuple(sorted(skipped)))


def list_absent_submodules(root: Path) -> list[str]:
    """Return the submodules that are not checked out."""
    if not (root / ".gitmodules").exists() or not object_store.is_repository(root):
        return []
    rows = git.split_nul(git.run(root, "ls-files", "--stage", "-z"))
    pointers = [row.partition("\t")[2] for row in rows if row.startswith(f"{trees.SUBMODULE:o} ")]
    return [path for path in pointers if not nested.is_checked_out(root / path)]


def is_idle_worktree(root: Path, path: str) -> bool:
    """Whether this is a linked worktree that has no edits, and no commits that HEAD lacks."""
    folder = root / path
    if str(folder) not in worktrees.list_worktrees(str(root)):
        return False
    head = revisions.find_commit(folder, "HEAD")
    if not head or not git_cache.find_commit(root, "HEAD"):
        return False
    return revisions.merge_base(root, head) == head and not has_edits(folder)


def has_edits(root: Path) -> bool:
    return bool(git.run(root, "status", "--porcelain", "--untracked-files=normal"))


def align_with_working_tree(
    root: Path, old: str, now: str, since: float | None = None
) -> AlignedTrees:
    """Make a tree and the working tree fit to compare.

    In a clone that `old` lacks, the change is the uncommitted work and the commits that came from
    no remote. Commits that were made in it after the time `since` count even if they are pushed.
    """
    store = git_cache.open_store(root)
    sides = submodules.align(store, old, now, with_clones=True)
    if sides.old == old:
        return sides
    differences = trees.list_differences(store, old, sides.old)
    added = [change.path for change in differences if not change.old]
    edits: dict[str, trees.TreeEntry | None] = {}
    for path in trees.all_parents(added):
        if nested.is_checked_out(root / path) and not trees.find_entry(store, old, path):
            edits |= _revert_own_commits(store, path, since)
    return sides._replace(old=trees.edit(store, sides.old, edits))


def _revert_own_commits(store: ObjectStore, clone: str, since: float | None) -> trees.TreeEdits:
    """Return the edits that undo the clone's own commits."""
    head = revisions.find_commit(store.root / clone, "HEAD")
    if not head:
        return {}
    start = _last_foreign_commit(store.root / clone, head, since) or store.write("tree", b"")
    edits = {}
    for path, now, before in trees.list_differences(store, head, start):
        if not any(entry and entry.mode == trees.SUBMODULE for entry in (now, before)):
            edits[f"{clone}/{path}"] = before
    return edits


def _last_foreign_commit(folder: Path, head: str, since: float | None) -> str | None:
    """Return the commit on which the clone's own commits build, or None if all are its own."""
    log = [reflog.parse_line(line) for line in reversed(reflog.read_lines(folder))]
    first = _first_commit_since(folder, log, since)
    tip = revisions.find_commit(folder, f"{first}^") if first else head
    if not tip:
        return None

    # A clone of a tag, or a shallow fetch, leaves no remote branch to tell by.
    fetched = [entry.commit for entry in log if entry.action.startswith("clone:")]
    shallow = folder / git.run_text(folder, "rev-parse", "--git-path", "shallow")
    if shallow.exists():
        fetched += shallow.read_text().split()
    excluded = "".join(f"^{commit}\n" for commit in fetched).encode()
    command = ("rev-list", "--boundary", "--ignore-missing", "--stdin")
    listed = git.run_text(folder, *command, tip, "--not", "--remotes", "--", stdin=excluded).split()
    if not listed:
        return tip
    return next((line.removeprefix("-") for line in listed if line.startswith("-")), None)


def _first_commit_since(
    folder: Path, log: list[reflog.ReflogEntry], since: float | None
) -> str | None:
    """Return the earliest commit that was made here after this time, and that HEAD still has."""
    if since is None:
        return None
    for entry in log:
        is_recent = entry.at >= int(since) and _made_a_commit(entry)
        if is_recent and revisions.merge_base(folder, entry.commit) == entry.commit:
            return entry.commit
    return None


def _made_a_commit(entry: reflog.ReflogEntry) -> bool:
    is_rebase_step = entry.action.partition(":")[0].endswith(("(pick)", "(continue)"))
    return is_rebase_step or entry.action.startswith(reflog.COMMIT_ACTIONS)
