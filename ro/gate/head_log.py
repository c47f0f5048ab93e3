"""Tells a turn's own work from what came in by pull, checkout or rebase, by git's log of HEAD."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.git import merge, object_store, revisions, trees
from ro.review import reflog

POSITION_LINES = 3  # entries have no ids, so a place in the log is known by this many
MERGE_COMMIT = "commit (merge)"
REBASE_CONTINUED = "(continue)"


class _HeadMove(NamedTuple):
    old: str | None
    new: str
    is_own: bool  # the turn made this commit


def current_position(root: Path) -> list[str]:
    """Return the place in the log that a `HeadLog` can later start from."""
    return reflog.read_lines(root, POSITION_LINES)


class HeadLog:
    """Where HEAD has been since a position."""

    def __init__(self, root: Path, position: Sequence[str]) -> None:
        self._root = root
        self._store = object_store.open_store(root)
        self._first_head = position[0].split()[0] if position else None
        self._entries = _read_entries_since(root, position)

    def add_incoming(self, before: str, now: str) -> str:
        """Return the tree `before` with all that has come in since. `now` is the working tree."""
        moves = list(self._moves())
        incoming = [move for move in moves if not move.is_own]
        if not incoming:
            return before
        tree = before
        for move in incoming:
            base = self._tree_of(move.old)
            tree = merge.merge_trees(self._root, base, tree, self._tree_of(move.new)).tree
        own = [move for move in moves if move.is_own]
        return self._take_out_own_commits(own, tree, before, now)

    def resolved_in_rebases(self) -> set[str]:
        """Return the files that both sides had changed where a rebase stopped and was continued."""
        resolved: set[str] = set()
        for entry in self._entries:
            if not entry.action.partition(":")[0].endswith(REBASE_CONTINUED):
                continue
            parent = revisions.find_commit(self._root, f"{entry.commit}^")
            if not parent:
                continue
            fork = None
            if self._first_head:
                fork = revisions.merge_base(self._root, self._first_head, parent)
            parent_tree = self._tree_of(parent)
            ours = self._differing_paths(parent_tree, self._tree_of(entry.commit))
            theirs = self._differing_paths(self._tree_of(fork), parent_tree)
            resolved |= ours & theirs
        return resolved

    def merged_from_elsewhere(self, began: float) -> set[str]:
        """Return the files of the unpublished commits that were made since `began` and merged in.

        A subagent's worktree gives such commits.
        """
        options = ("--format=", "--name-only", "--no-renames", "-z", f"--since=@{math.ceil(began)}")
        merged: set[str] = set()
        head = self._first_head
        for entry in self._entries:
            if head and entry.action.startswith(("merge ", MERGE_COMMIT)):
                commits = (entry.commit, "--not", head, "--remotes", "--")
                merged.update(git.split_nul(git.run(self._root, "log", *options, *commits)))
            head = entry.commit
        return merged

    def branches_left_behind(self) -> list[str]:
        """Return the branches with own commits that a checkout took out of the working tree."""
        own = [entry.commit for entry in self._entries if _is_own_commit(entry)]
        if not own or len(own) == len(self._entries):
            return []
        options = ["--format=%(refname:short)", "--no-merged=HEAD"]
        options += [f"--contains={commit}" for commit in own]
        return git.run_text(self._root, "for-each-ref", *options, "refs/heads").split()

    def _moves(self) -> Iterator[_HeadMove]:
        """Yield the moves of HEAD, the oldest first."""
        head = self._first_head
        for is_own, group in itertools.groupby(self._entries, _is_own_commit):
            entries = list(group)
            if not is_own:
                # Taken as one move, so that a rebase does not count the commits that it replays.
                entries = entries[-1:]
            for entry in entries:
                if entry.action.startswith(MERGE_COMMIT):
                    yield self._merge_move(f"{entry.commit}^1", f"{entry.commit}^2")
                else:
                    yield _HeadMove(head, entry.commit, is_own)
                head = entry.commit
        if head and revisions.find_commit(self._root, "MERGE_HEAD"):
            yield self._merge_move("HEAD", "MERGE_HEAD")

    def _merge_move(self, ours: str, theirs: str) -> _HeadMove:
        """Count only their side as incoming. How a conflict was resolved is the turn's work."""
        return _HeadMove(revisions.merge_base(self._root, ours, theirs), theirs, is_own=False)

    def _take_out_own_commits(self, own: list[_HeadMove], tree: str, before: str, now: str) -> str:
        """Revert in `tree` the turn's commits that left by a checkout and came back by a merge."""
        came_in = self._differing_paths(before, tree) - self._differing_paths(tree, now)
        edits: dict[str, trees.TreeEntry | None] = {}
        for move in reversed(own):
            committed = self._tree_of(move.new)
            came_back = came_in & self._differing_paths(before, committed)
            if not came_back:
                continue
            for change in trees.list_differences(self._store, self._tree_of(move.old), committed):
                if change.path in came_back:
                    edits[change.path] = change.old
        return trees.edit(self._store, tree, edits)

    def _tree_of(self, commit: str | None) -> str:
        return revisions.resolve_tree(self._root, commit)

    def _differing_paths(self, old_tree: str, new_tree: str) -> set[str]:
        return {change.path for change in trees.list_differences(self._store, old_tree, new_tree)}


def _read_entries_since(root: Path, position: Sequence[str]) -> list[reflog.ReflogEntry]:
    """Return the log's entries after a position, the oldest first, if it is still in the log."""
    lines = reflog.read_lines(root)
    for count in range(len(lines) + 1):
        if lines[count : count + POSITION_LINES] == list(position):
            return [reflog.parse_line(line) for line in reversed(lines[:count])]
    return []


def _is_own_commit(entry: reflog.ReflogEntry) -> bool:
    return entry.action.startswith(reflog.COMMIT_ACTIONS)
