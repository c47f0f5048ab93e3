"""Review threads, and which of them a new review continues.

A thread is one piece of work, or one plan, through all its rounds of review. The store's table for
threads is `works`.
"""

import os
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ro import codec, git, store
from ro.git import trees
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import base_branch, file_filter, git_cache, transfer
from ro.review.diff_chunks import ChunkedDiff
from ro.review.subject import PULL_REQUEST_KEY_PREFIX, Subject
from ro.review.transfer import ThreadShare

MAX_CANDIDATES = 50
# Begins the key of a workflow's own thread.
WORKFLOW_KEY_PREFIX = "flow:"
# Its key once its work is in the project, until a plain review takes it on.
APPLIED_KEY = f"{WORKFLOW_KEY_PREFIX}applied"
# The keys of the threads that a plain review can continue.
_CONTINUABLE_KEYS = ("", APPLIED_KEY)


class FileVersions(NamedTuple):
    """A file before the thread's work, and at its latest round. None is no file."""

    first: TreeEntry | None
    latest: TreeEntry | None


class ReviewThread(NamedTuple):
    number: int  # 0 until its first round begins
    key: str
    branch: str
    head: str | None  # the commit that was checked out at its latest round
    files: dict[str, FileVersions]
    shares: tuple[ThreadShare, ...] = ()  # what it takes over from others at its next round
    base: str | None = None  # the commit that its work builds on
    started_over: float = 0  # when `--fresh` began it


def list_recent(root: Path, key: str | None = None) -> list[ReviewThread]:
    """Return the project's threads, or those of one key. The latest is first."""
    rows = store.query(
        "SELECT * FROM works WHERE project = ? AND key = coalesce(?, key) AND NOT superseded "
        "ORDER BY touched DESC LIMIT ?",
        (os.fsencode(root), key, MAX_CANDIDATES),
    )
    return [_thread_from_row(row) for row in rows]


def pick_continuable(root: Path, latest: list[ReviewThread]) -> list[ReviewThread]:
    """Pick the threads that a plain review can continue. If there is none, look further back."""
    return [thread for thread in latest if thread.key in _CONTINUABLE_KEYS] or list_recent(root, "")


def find_thread(root: Path, subject: Subject, changed: list[TreeDifference]) -> ReviewThread:
    """Return the thread of the subject's key or, without a key, the one that the change continues.

    If there is none, it is a new thread, which is not stored yet.
    """
    branch = git_cache.current_branch(root) or ""
    others = list_recent(root)
    fork = None
    if others and not subject.key:
        fork = base_branch.find_fork_point(root)
    own = {change.path: change for change in changed}
    if fork:
        own |= {change.path: change for change in _changes_since(root, fork, subject, changed)}

    if subject.key:
        candidates = list_recent(root, subject.key)
    else:
        candidates = _find_continued(
            root, pick_continuable(root, others), own, changed, subject.new
        )
    carried = [other for other in others if other.number in subject.carried]
    candidates += [other for other in carried if other.key in _CONTINUABLE_KEYS]
    thread = ReviewThread(0, subject.key, branch, None, {})
    if candidates:
        thread = candidates[0]._replace(key=subject.key, branch=branch)

    if subject.fresh or subject.is_plan or subject.key.startswith(WORKFLOW_KEY_PREFIX):
        return thread
    if subject.plan:  # whether it is met depends on all of the change, not on each file
        others = carried
    return _add_shares(root, thread, others, own, fork, subject.carried)


def begin_round(
    root: Path, thread: ReviewThread, changed: list[TreeDifference], tree: str
) -> ReviewThread:
    """Store the thread with these files, and let it take over its shares of other threads."""
    files = {}
    unchanged = thread.files.keys() - {change.path for change in changed}
    if unchanged:
        now = trees.list_entries(git_cache.open_store(root), tree)
        files = {path: FileVersions(thread.files[path].first, now.get(path)) for path in unchanged}
    for path, old, new in changed:
        first = thread.files[path].first if path in thread.files else old
        files[path] = FileVersions(first, new)

    head = git_cache.find_commit(root, "HEAD")
    values = [os.fsencode(thread.branch), head, codec.dumps(files), time.time(), thread.key]
    values += [thread.base, thread.started_over]
    number = thread.number
    if number:
        store.query(
            "UPDATE works SET branch = ?, head = ?, files = ?, touched = ?, key = ?, base = ?, "
            "started_over = ? WHERE number = ?",
            (*values, number),
        )
    else:
        number = store.insert(
            "INSERT INTO works (branch, head, files, touched, key, base, started_over, project) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*values, os.fsencode(root)),
        )
    transfer.take_over(thread.shares, number, thread.key.startswith(PULL_REQUEST_KEY_PREFIX))
    return thread._replace(number=number, files=files, shares=())


def start_over(root: Path, thread: ReviewThread, changed: list[TreeDifference], tree: str) -> int:
    """Put a new thread in this one's place, and return its number."""
    store.query("UPDATE works SET superseded = 1 WHERE number = ?", (thread.number,))
    successor = thread._replace(number=0, files={}, started_over=time.time())
    return begin_round(root, successor, changed, tree).number


def revert_files(root: Path, files: Mapping[str, FileVersions], tree: str) -> str:
    """Return the tree with these files in their first versions, as far as those still exist."""
    objects = git_cache.open_store(root)
    before = {path: versions.first for path, versions in files.items()}
    kept = file_filter.read_blob_sizes(objects, before.values())
    edits = {path: entry for path, entry in before.items() if not entry or entry.oid in kept}
    return trees.edit(objects, tree, edits)


def is_in_tree(thread: ReviewThread, entries: Mapping[str, TreeEntry]) -> bool:
    """Whether a tree has some of the thread's work.

    What a plain review can continue may have been edited since. Other work must be as reviewed.
    """
    for path, versions in thread.files.items():
        now = entries.get(path)
        if now != versions.first and (thread.key in _CONTINUABLE_KEYS or now == versions.latest):
            return True
    return False


def _changes_since(
    root: Path, commit: str, subject: Subject, changed: list[TreeDifference]
) -> list[TreeDifference]:
    """Return how the subject's new tree differs from a commit. `changed` is its own change."""
    tree = git_cache.resolve_tree(root, commit)
    if tree == subject.old:
        return changed
    return trees.list_differences(git_cache.open_store(root), tree, subject.new)


def _find_continued(
    root: Path,
    candidates: list[ReviewThread],
    own: dict[str, TreeDifference],
    changed: list[TreeDifference],
    tree: str,
) -> list[ReviewThread]:
    """Return the threads of which this change could be the next round, the likeliest first."""
    branch = git_cache.current_branch(root) or ""
    here = [thread for thread in candidates if thread.branch == branch]
    overlapping = [thread for thread in here if not own.keys().isdisjoint(thread.files)]
    if overlapping:
        return overlapping
    if here and _has_moved_on(root, here[0], changed, tree):
        return here[:1]
    elsewhere = [thread for thread in candidates if thread.branch != branch]
    return [each for each in elsewhere if _came_along(each, own) and _is_left_behind(root, each)]


def _has_moved_on(
    root: Path, thread: ReviewThread, changed: list[TreeDifference], tree: str
) -> bool:
    """Whether a file of the thread, of which `changed` has none, was edited or renamed since."""
    objects = git_cache.open_store(root)
    now = trees.list_entries(objects, tree)
    if any(now.get(path) not in versions for path, versions in thread.files.items()):
        return True
    gone = {path: versions.latest for path, versions in thread.files.items() if path not in now}
    kept = file_filter.read_blob_sizes(objects, gone.values())
    removed = [
        TreeDifference(path, entry, None)
        for path, entry in gone.items()
        if entry and entry.oid in kept
    ]
    if not removed:
        return False
    added = [change for change in changed if not change.old]
    return bool(ChunkedDiff(objects, removed + added).renames)


def _came_along(thread: ReviewThread, own: dict[str, TreeDifference]) -> bool:
    """Whether a file starts or ends as it does in the thread, as after `git switch -c`."""
    for path in own.keys() & thread.files.keys():
        versions = thread.files[path]
        if own[path].old == versions.first or own[path].new == versions.latest:
            return True
    return False


def _is_left_behind(root: Path, thread: ReviewThread) -> bool:
    """Whether the thread was on the main branch, on none, or on one that is gone."""
    if thread.branch in ("", base_branch.main_branch_name(root)):
        return True
    return not git_cache.find_commit(root, f"refs/heads/{thread.branch}")


def _add_shares(
    root: Path,
    thread: ReviewThread,
    others: list[ReviewThread],
    own: dict[str, TreeDifference],
    fork: str | None,
    carried: tuple[int, ...],
) -> ReviewThread:
    """Say what the thread takes over from others.

    That is the carried threads whole, and each file that it has, or builds on, as another thread
    last had it.
    """
    versions = {(path, change.new) for path, change in own.items()}
    rivals = [other for other in others if other.number != thread.number]
    if fork and any(not own.keys().isdisjoint(other.files) for other in rivals):
        # Where a file was reviewed as it is now, what was found in another version is out of date.
        reviewed = set[str]().union(*(_paths_ending_in(other, versions) for other in others))
        committed = _committed_versions(root, fork)
        versions |= {(path, entry) for path, entry in committed if path not in reviewed}

    files = dict(thread.files)
    shares = []
    available = set(own)
    for other in others:
        if other.number == thread.number:
            available -= thread.files.keys()  # those that follow are older, and know less of these
            continue
        paths = _paths_ending_in(other, versions) & available
        paths = {path for path in paths if other.files[path].latest != other.files[path].first}
        is_unapplied = other.key.startswith(WORKFLOW_KEY_PREFIX) and other.key != APPLIED_KEY
        if other.number in carried:
            paths = set(other.files)
        elif not paths or is_unapplied:
            continue
        files = {path: other.files[path] for path in paths} | files
        shares.append(ThreadShare(other.number, paths, other.files.keys() - paths))
    return thread._replace(files=files, shares=tuple(shares))


def _paths_ending_in(thread: ReviewThread, wanted: set[tuple[str, TreeEntry | None]]) -> set[str]:
    """Return the thread's files whose latest version is among these."""
    return {path for path, versions in thread.files.items() if (path, versions.latest) in wanted}


def _committed_versions(root: Path, fork: str) -> set[tuple[str, TreeEntry | None]]:
    """Return each version of a file that a commit of the branch made."""
    commits = git.run(root, "rev-list", f"{fork}..HEAD", "--")
    options = ("--stdin", "--no-commit-id", "-r", "-z", "--no-renames")
    listed = git.run(root, "diff-tree", *options, stdin=commits)
    return {(change.path, change.new) for change in trees.parse_raw(listed)}


def _thread_from_row(row: sqlite3.Row) -> ReviewThread:
    files = codec.loads(dict[str, FileVersions], row["files"])
    thread = ReviewThread(row["number"], row["key"], os.fsdecode(row["branch"]), row["head"], files)
    return thread._replace(base=row["base"], started_over=row["started_over"])
