"""What came into the working tree by pull, checkout or rebase, as git's log of HEAD tells it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import merge, object_store, revisions, trees
from ro.review import reflog
from ro.review.reflog import OWN

WINDOW = 3  # entries have no ids, so a place in the log is known by this many
MERGE = "commit (merge)"
CONTINUED = "(continue)"


class Step(NamedTuple):
    old: str | None
    new: str
    is_own: bool


def position(root: Path) -> list[str]:
    return reflog.lines(root, WINDOW)


def baseline(root: Path, since: Sequence[str], before: str, now: str) -> str:
    """The tree `before`, with all that came in since that position."""
    store, steps, tree = object_store.open_store(root), list(_steps(root, since)), before
    moves = [step for step in steps if not step.is_own]
    for old, new, _ in moves:
        tree = merge.merge_trees(
            root, revisions.resolve_tree(root, old), tree, revisions.resolve_tree(root, new)
        ).tree
    if not moves:
        return before
    # A commit of the turn's own can leave with one checkout and come back with a merge.
    came = {path for path, _, _ in trees.list_differences(store, before, tree)}
    came -= {path for path, _, _ in trees.list_differences(store, tree, now)}
    edits: dict[str, trees.TreeEntry | None] = {}
    for old, new, _ in (step for step in reversed(steps) if step.is_own):
        made = revisions.resolve_tree(root, new)
        novel = came.intersection(
            path for path, _, _ in trees.list_differences(store, before, made)
        )
        changes = (
            trees.list_differences(store, revisions.resolve_tree(root, old), made) if novel else []
        )
        edits |= {path: first for path, first, _ in changes if path in novel}
    return trees.edit(store, tree, edits)


def resolved(root: Path, since: Sequence[str]) -> set[str]:
    """The files that both sides had changed where a rebase stopped, and was continued."""
    store, found = object_store.open_store(root), set[str]()

    def changed(old: str | None, new: str) -> set[str]:
        sides = (revisions.resolve_tree(root, name) for name in (old, new))
        return {path for path, _, _ in trees.list_differences(store, *sides)}

    for commit, action in _entries(root, since):
        if action.partition(":")[0].endswith(CONTINUED) and (
            parent := revisions.find_commit(root, f"{commit}^")
        ):
            fork = revisions.merge_base(root, since[0].split()[0], parent) if since else None
            found |= changed(parent, commit) & changed(fork, parent)
    return found


def made_elsewhere(root: Path, since: Sequence[str], began: float) -> set[str]:
    """The files of unpublished commits that were made during the turn and merged in, as from a subagent's worktree."""
    found: set[str] = set()
    head = since[0].split()[0] if since else None
    for commit, action in _entries(root, since):
        if head and action.startswith(("merge ", MERGE)):
            listing = (
                "log",
                "--format=",
                "--name-only",
                "--no-renames",
                "-z",
                f"--since=@{math.ceil(began)}",
            )
            found.update(
                git.split_nul(git.run(root, *listing, commit, "--not", head, "--remotes", "--"))
            )
        head = commit
    return found


def left_on_branches(root: Path, since: Sequence[str]) -> list[str]:
    """The branches with commits of the turn that a checkout has taken out of the working tree."""
    entries = _entries(root, since)
    own = [f"--contains={commit}" for commit, action in entries if action.startswith(OWN)]
    if not own or len(own) == len(entries):
        return []
    return git.run_text(
        root, "for-each-ref", "--format=%(refname:short)", "--no-merged=HEAD", *own, "refs/heads"
    ).split()


def _entries(root: Path, since: Sequence[str]) -> list[tuple[str, str]]:
    """Each commit that HEAD went to, and how. Oldest first."""
    log = reflog.lines(root)
    count = next((at for at in range(len(log) + 1) if log[at : at + WINDOW] == list(since)), 0)
    return [(commit, action) for commit, _, action in map(reflog.parse, reversed(log[:count]))]


def _steps(root: Path, since: Sequence[str]) -> Iterator[Step]:
    """Oldest first. A run of moves is one step, so that a rebase does not count the commits that it replays."""
    head = since[0].split()[0] if since else None
    for is_own, group in itertools.groupby(
        _entries(root, since), lambda entry: entry[1].startswith(OWN)
    ):
        for commit, action in group if is_own else list(group)[-1:]:
            if action.startswith(MERGE):
                yield _merged(root, f"{commit}^1", f"{commit}^2")
            else:
                yield Step(head, commit, is_own)
            head = commit
    if head and revisions.find_commit(root, "MERGE_HEAD"):
        yield _merged(root, "HEAD", "MERGE_HEAD")


def _merged(root: Path, ours: str, theirs: str) -> Step:
    """Only their side came in. How a conflict was resolved is the turn's work."""
    return Step(revisions.merge_base(root, ours, theirs), theirs, is_own=False)
