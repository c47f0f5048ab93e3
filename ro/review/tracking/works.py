"""Telling which earlier review a subject continues."""

import json
import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from ro import store
from ro.review.sending import material
from ro.review.sending.patches import Patch
from ro.review.subject import Subject
from ro.review.tracking import coverage
from ro.workspace import revisions, shadow, trees
from ro.workspace.trees import Difference, Entry

MAX_CANDIDATES = 50
OF_FLOW = "flow:"  # begins the key of a workflow's own work
APPLIED = f"{OF_FLOW}applied"  # its key once it is in the project, until a plain review takes it on


class Work(NamedTuple):
    number: int  # 0 until its first round begins
    key: str
    branch: str
    head: str | None  # the commit that was checked out at its latest round
    files: dict[str, list[Entry | None]]  # each path's first and latest version


def find(root: Path, subject: Subject, changed: list[Difference]) -> Work:
    """The work under the subject's key; without a key, the latest that this change carries on."""
    branch = revisions.current_branch(root) or ""
    candidates = recent(root, subject.key) if subject.key else in_hand(root)
    if candidates and not subject.key:
        on_main = (revisions.default_branch(root) or "").removeprefix("origin/")
        own = {change.path: change for change in (*changed, *_of_branch(root, subject.new))}

        def is_left_behind(work: Work) -> bool:
            return work.branch in ("", on_main) or not revisions.find_commit(root, f"refs/heads/{work.branch}")

        here = [work for work in candidates if work.branch == branch]
        candidates = (
            [work for work in here if not own.keys().isdisjoint(work.files)]
            or [work for work in here[:1] if _went_on(root, work, changed, subject.new)]
            or [work for work in candidates if work not in here and _came_along(work, own) and is_left_behind(work)]
        )
    work = candidates[0] if candidates else Work(0, subject.key, branch, None, {})
    return work._replace(key=subject.key, branch=branch)


def begin(root: Path, work: Work, changed: list[Difference], tree: str, fresh: bool = False) -> Work:
    """Note that a round on these files is under way."""
    if fresh:
        store.query("UPDATE works SET superseded = 1 WHERE number = ?", (work.number,))
        work = work._replace(number=0, files={})
    others = work.files.keys() - {change.path for change in changed}
    now = trees.entries(shadow.of(root), tree) if others else {}
    files = {path: [work.files[path][0], now.get(path)] for path in others}
    files |= {path: [work.files.get(path, [old])[0], new] for path, old, new in changed}
    values = (os.fsencode(work.branch), revisions.find_commit(root, "HEAD"), json.dumps(files), time.time())
    if work.number:
        updating = "UPDATE works SET branch = ?, head = ?, files = ?, touched = ?, key = ? WHERE number = ?"
        store.query(updating, (*values, work.key, work.number))
        return work._replace(files=files)
    adding = "INSERT INTO works (branch, head, files, touched, project, key) VALUES (?, ?, ?, ?, ?, ?)"
    return work._replace(number=store.insert(adding, (*values, os.fsencode(root), work.key)), files=files)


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
    return [work for work in recent(root) if work.key in ("", APPLIED)] or recent(root, "")


def undone(root: Path, work: Work, tree: str) -> str:
    """The tree with the work's files as they were before it."""
    objects = shadow.of(root)
    before = {path: first for path, (first, _) in work.files.items()}
    kept = material.sizes(objects, before.values())
    return trees.edit(objects, tree, {path: first for path, first in before.items() if not first or first.oid in kept})


def _went_on(root: Path, work: Work, changed: list[Difference], tree: str) -> bool:
    """With no path in common: one of its files was edited and committed since, or has a new name."""
    objects = shadow.of(root)
    now = trees.entries(objects, tree)
    if any(now.get(path) not in versions for path, versions in work.files.items()):
        return True
    gone = {path: latest for path, (_, latest) in work.files.items() if latest and path not in now}
    kept = material.sizes(objects, gone.values())
    removed = [Difference(path, latest, None) for path, latest in gone.items() if latest.oid in kept]
    return bool(removed and Patch(objects, [*removed, *(change for change in changed if not change.old)]).renames)


def _came_along(work: Work, own: dict[str, Difference]) -> bool:
    """As after `git switch -c`: a file starts where the work's did, or still is as the work left it."""
    shared = [(own[path], first, latest) for path, (first, latest) in work.files.items() if path in own]
    return any(change.old == first or change.new == latest for change, first, latest in shared)


def _of_branch(root: Path, tree: str) -> list[Difference]:
    main = revisions.default_branch(root)
    base = revisions.merge_base(root, main) if main and revisions.find_commit(root, "HEAD") else None
    return trees.differences(shadow.of(root), revisions.commit_tree(root, base), tree) if base else []


def _work(row: sqlite3.Row) -> Work:
    return Work(row["number"], row["key"], os.fsdecode(row["branch"]), row["head"], coverage.from_json(row["files"]))
