"""Ends a piece of work once it is in the base, so that the next one starts at round 1.

The thread goes on, since later work in its files must still answer for what is open in them.
"""

from pathlib import Path
from typing import NamedTuple

from ro import store
from ro.git import trees
from ro.git.trees import TreeDifference
from ro.review import base_branch, git_cache, ledger
from ro.review.findings import Finding
from ro.review.subject import Subject
from ro.review.threads import ReviewThread


class WorkProgress(NamedTuple):
    base: str | None  # the commit on which the thread's work builds from now on
    is_new_work: bool = False


def find_progress(
    root: Path, subject: Subject, thread: ReviewThread, changed: list[TreeDifference], fail_on: str
) -> WorkProgress:
    """Find out whether the thread's work has landed, and this change is the work after it."""
    if subject.key:
        return WorkProgress(None)
    fork = base_branch.find_fork_point(root)
    history = ledger.list_rounds(thread.number)
    if not (fork and thread.base and history) or fork == thread.base or thread.shares:
        return WorkProgress(fork)
    landed = _list_landed(root, thread, thread.base, fork)
    if not landed:
        return WorkProgress(fork)

    reaches_back = any(
        change.old not in (landed[change.path].new, thread.files[change.path].latest)
        for change in changed
        if change.path in landed
    )
    if reaches_back or history[-1].tree == subject.new:  # another look at the same work
        return WorkProgress(thread.base)
    known = ledger.list_findings(thread.number)
    is_blocked = any(finding.blocks(fail_on) or finding.might_block(fail_on) for finding in known)
    return WorkProgress(fork, is_new_work=not is_blocked)


def advance(root: Path, thread: ReviewThread, progress: WorkProgress) -> ReviewThread:
    """Return the thread as its next round is to begin it."""
    thread = thread._replace(base=progress.base)
    if progress.is_new_work:
        return _archive_work(root, thread)
    return thread


def _archive_work(root: Path, thread: ReviewThread) -> ReviewThread:
    """Move a thread's rounds and its finished findings to a superseded copy of it."""
    columns = "project, key, branch, head, files, touched"
    with store.transaction():
        archive = store.insert(
            f"INSERT INTO works ({columns}, superseded) "
            f"SELECT {columns}, 1 FROM works WHERE number = ?",
            (thread.number,),
        )
        store.query("UPDATE rounds SET work = ? WHERE work = ?", (archive, thread.number))
        known = ledger.list_findings(thread.number)
        kept = [finding._replace(round=0) for finding in known if not _is_finished(finding)]
        ledger.save_findings(root, archive, filter(_is_finished, known))
        ledger.save_findings(root, thread.number, kept)
    paths = {finding.claim.file for finding in kept} & thread.files.keys()
    return thread._replace(files={path: thread.files[path] for path in paths})


def _is_finished(finding: Finding) -> bool:
    """A dismissal still holds from the archive, and a finding's test must go on being run."""
    return finding.status in ("fixed", "dismissed") and not finding.is_fixed_by_test


def _list_landed(
    root: Path, thread: ReviewThread, base: str, fork: str
) -> dict[str, TreeDifference]:
    """Return the thread's files that have reached the base as reviewed, or by a commit onto it."""
    if not git_cache.find_commit(root, base):
        return {}
    before = git_cache.resolve_tree(root, base)
    now = git_cache.resolve_tree(root, fork)
    return {
        change.path: change
        for change in trees.list_differences(git_cache.open_store(root), before, now)
        if change.path in thread.files
        and (thread.head == base or change.new == thread.files[change.path].latest)
    }
