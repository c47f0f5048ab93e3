"""Telling which earlier review a subject continues."""

import json
import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from ro import git, store
from ro.git import object_store, revisions, trees
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import bases, transfer
from ro.review.diff_chunks import Patch
from ro.review.sending import material
from ro.review.subject import Subject
from ro.review.tracking import coverage
from ro.review.transfer import Share

MAX_CANDIDATES = 50
OF_FLOW = "flow:"  # begins the key of a workflow's own work
APPLIED = f"{OF_FLOW}applied"  # its key once it is in the project, until a plain review takes it on
IN_HAND = ("", APPLIED)


class Work(NamedTuple):
    number: int  # 0 until its first round begins
    key: str
    branch: str
    head: str | None  # the commit that was checked out at its latest round
    files: dict[str, list[TreeEntry | None]]  # each path's first and latest version
    shares: tuple[Share, ...] = ()  # what it takes over from other works when its next round begins


def find(root: Path, subject: Subject, changed: list[TreeDifference]) -> Work:
    """The work under the subject's key; without a key, the latest that this change carries on."""
    branch = revisions.current_branch(root) or ""
    others = recent(root)
    fork = bases.fork(root) if others and not subject.key else None
    of_branch = (
        trees.list_differences(
            object_store.open_store(root), revisions.resolve_tree(root, fork), subject.new
        )
        if fork
        else []
    )
    own = {change.path: change for change in (*changed, *of_branch)}
    candidates = (
        recent(root, subject.key)
        if subject.key
        else _continued(root, branch, own, changed, subject.new)
    )
    candidates += [
        work for work in others if work.number in subject.carried and work.key in IN_HAND
    ]
    work = candidates[0] if candidates else Work(0, subject.key, branch, None, {})
    work = work._replace(key=subject.key, branch=branch)
    if subject.fresh or subject.is_plan or subject.key.startswith(OF_FLOW):
        return work
    if subject.plan:  # whether it is met depends on all of the change, not on each file
        others = [other for other in others if other.number in subject.carried]
    return _with_shares(root, work, others, own, fork, subject.carried)


def begin(
    root: Path, work: Work, changed: list[TreeDifference], tree: str, fresh: bool = False
) -> Work:
    """Note that a round on these files is under way."""
    if fresh:
        store.query("UPDATE works SET superseded = 1 WHERE number = ?", (work.number,))
        work = work._replace(number=0, files={})
    others = work.files.keys() - {change.path for change in changed}
    now = trees.list_entries(object_store.open_store(root), tree) if others else {}
    files = {path: [work.files[path][0], now.get(path)] for path in others}
    files |= {path: [work.files.get(path, [old])[0], new] for path, old, new in changed}
    values = (
        os.fsencode(work.branch),
        revisions.find_commit(root, "HEAD"),
        json.dumps(files),
        time.time(),
    )
    if work.number:
        updating = "UPDATE works SET branch = ?, head = ?, files = ?, touched = ?, key = ? WHERE number = ?"
        store.query(updating, (*values, work.key, work.number))
    else:
        adding = "INSERT INTO works (branch, head, files, touched, project, key) VALUES (?, ?, ?, ?, ?, ?)"
        work = work._replace(number=store.insert(adding, (*values, os.fsencode(root), work.key)))
    transfer.hand_over(work.shares, work.number)
    return work._replace(files=files, shares=())


def recent(root: Path, key: str | None = None) -> list[Work]:
    """The latest first."""
    rows = store.query(
        "SELECT * FROM works WHERE project = ? AND key = coalesce(?, key) AND NOT superseded "
        "ORDER BY touched DESC LIMIT ?",
        (os.fsencode(root), key, MAX_CANDIDATES),
    )
    return [_work(row) for row in rows]


def in_hand(root: Path) -> list[Work]:
    """Those that a plain review can carry on, the latest first."""
    return [work for work in recent(root) if work.key in IN_HAND] or recent(root, "")


def undone(root: Path, work: Work, tree: str) -> str:
    """The tree with the work's files as they were before it."""
    objects = object_store.open_store(root)
    before = {path: first for path, (first, _) in work.files.items()}
    kept = material.sizes(objects, before.values())
    return trees.edit(
        objects,
        tree,
        {path: first for path, first in before.items() if not first or first.oid in kept},
    )


def is_in(work: Work, files: dict[str, TreeEntry]) -> bool:
    """Whether a tree has some of it. Work in hand may have been edited since; other work must be as it was reviewed."""
    versions = ((files.get(path), first, latest) for path, (first, latest) in work.files.items())
    return any(
        now != first and (work.key in IN_HAND or now == latest) for now, first, latest in versions
    )


def _continued(
    root: Path,
    branch: str,
    own: dict[str, TreeDifference],
    changed: list[TreeDifference],
    tree: str,
) -> list[Work]:
    """The works in hand that this change could be the next round of, the likeliest first."""

    def is_left_behind(work: Work) -> bool:
        is_main = work.branch in ("", bases.main_name(root))
        return is_main or not revisions.find_commit(root, f"refs/heads/{work.branch}")

    candidates = in_hand(root)
    here = [work for work in candidates if work.branch == branch]
    return (
        [work for work in here if not own.keys().isdisjoint(work.files)]
        or [work for work in here[:1] if _went_on(root, work, changed, tree)]
        or [
            work
            for work in candidates
            if work not in here and _came_along(work, own) and is_left_behind(work)
        ]
    )


def _with_shares(
    root: Path,
    work: Work,
    others: list[Work],
    own: dict[str, TreeDifference],
    fork: str | None,
    carried: tuple[int, ...],
) -> Work:
    """It takes over the carried works, and each file that it has, or builds on, as another work last had it."""
    versions = {(path, change.new) for path, change in own.items()}
    if fork and any(
        other.number != work.number and not own.keys().isdisjoint(other.files) for other in others
    ):
        # Where a file was reviewed as it is now, what was found in another version is out of date.
        reviewed = {
            path
            for other in others
            for path, (_, last) in other.files.items()
            if (path, last) in versions
        }
        versions |= {
            (path, version) for path, version in _committed(root, fork) if path not in reviewed
        }
    files, is_older = dict(work.files), False
    shares: list[Share] = []
    for other in others:
        if other.number == work.number:
            is_older = True
            continue
        paths = {
            path
            for path, (first, last) in other.files.items()
            if last != first and (path, last) in versions
        }
        paths &= own.keys() - work.files.keys() if is_older else own.keys()
        if other.number in carried:
            paths = set(other.files)
        elif not paths or (other.key.startswith(OF_FLOW) and other.key != APPLIED):
            continue
        files = {path: other.files[path] for path in paths} | files
        shares.append(Share(other.number, paths, other.files.keys() - paths))
    return work._replace(files=files, shares=tuple(shares))


def _committed(root: Path, fork: str) -> set[tuple[str, TreeEntry | None]]:
    """Each version of a file that a commit of the branch made."""
    commits = git.run(root, "rev-list", f"{fork}..HEAD", "--")
    listed = git.run(
        root, "diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--no-renames", stdin=commits
    )
    return {(change.path, change.new) for change in trees.parse_raw(listed)}


def _went_on(root: Path, work: Work, changed: list[TreeDifference], tree: str) -> bool:
    """With no path in common: one of its files was edited and committed since, or has a new name."""
    objects = object_store.open_store(root)
    now = trees.list_entries(objects, tree)
    if any(now.get(path) not in versions for path, versions in work.files.items()):
        return True
    gone = {path: latest for path, (_, latest) in work.files.items() if latest and path not in now}
    kept = material.sizes(objects, gone.values())
    removed = [
        TreeDifference(path, latest, None) for path, latest in gone.items() if latest.oid in kept
    ]
    return bool(
        removed
        and Patch(objects, [*removed, *(change for change in changed if not change.old)]).renames
    )


def _came_along(work: Work, own: dict[str, TreeDifference]) -> bool:
    """As after `git switch -c`: a file starts where the work's did, or still is as the work left it."""
    shared = [
        (own[path], first, latest) for path, (first, latest) in work.files.items() if path in own
    ]
    return any(change.old == first or change.new == latest for change, first, latest in shared)


def _work(row: sqlite3.Row) -> Work:
    return Work(
        row["number"],
        row["key"],
        os.fsdecode(row["branch"]),
        row["head"],
        coverage.from_json(row["files"]),
    )
