"""Reads what a change is for from the tasks and workflows that made it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ro.errors import RoError
from ro.git import trees
from ro.git.object_store import ReadObject
from ro.git.trees import TreeDifference, TreeEntry
from ro.review import file_filter, git_cache, project_rules, purpose
from ro.review.purpose import Statement
from ro.runs import records
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest, WorkflowRequest

MAX_SEARCHED_RUNS = 30
MAX_RUNS = 5
MAX_FOLLOW_UPS = 3  # of one conversation
MAX_COMPARED_FILES = 20  # of one run
MAX_COMPARED_BYTES = 2**20  # of one file


def read_statements(
    root: Path, tree: str, changes: Mapping[str, TreeDifference]
) -> list[Statement]:
    """Return the tasks and claims of the runs whose work is in a change, which ends in `tree`."""
    statements = []
    for record in _find_runs(root, tree, changes):
        # A follow-up such as "go ahead" says nothing without the words before it.
        for earlier in records.with_ancestors(record.id)[-MAX_FOLLOW_UPS:]:
            if not earlier.undone:
                statements.append(Statement(purpose.TASK, _task_of(earlier)))
        if record.kind == "task":
            statements.append(Statement(purpose.CLAIM, record.answer or ""))
    return statements


def _task_of(record: RunRecord) -> str:
    request = record.request
    if isinstance(request, TaskRequest):
        return request.words or request.piped
    if isinstance(request, WorkflowRequest):
        return request.task
    return ""


def _find_runs(root: Path, tree: str, changes: Mapping[str, TreeDifference]) -> list[RunRecord]:
    """Return the latest tasks and workflows whose work is in this change, the earliest first."""
    condition = "project = ? AND kind IN ('task', 'workflow') AND changed != '[]' AND NOT undone"
    found = []
    for record in records.select(condition, (os.fsencode(root),), MAX_SEARCHED_RUNS):
        with suppress(RoError):  # the run's snapshots are gone
            if _has_work_of(root, record, tree, changes):
                found.append(record)
        if len(found) == MAX_RUNS:
            break
    return found[::-1]


def _has_work_of(
    root: Path, record: RunRecord, tree: str, changes: Mapping[str, TreeDifference]
) -> bool:
    """Whether the change has at least half of the lines that a run added or removed.

    A shared file is not enough: the run's work may be in the base, or have been thrown away.
    """
    paths = [path for path in record.changed if not _is_note(path)]
    if changes.keys().isdisjoint(paths) or not (record.before and record.after):
        return False
    paths.sort(key=lambda path: path not in changes)
    store = git_cache.open_store(root)
    with store.reader() as read:
        find = trees.make_finder(read)
        edits = []
        for path in paths[:MAX_COMPARED_FILES]:
            old = find(record.before.tree, path)
            # An edit that stands outside the change says nothing either way.
            if path in changes or find(tree, path) == old:
                edits.append(TreeDifference(path, old, find(record.after.tree, path)))
        if all(edit == changes.get(edit.path) for edit in edits):
            return True

        shared = [changes[edit.path] for edit in edits if edit.path in changes]
        versions = [entry for each in (*edits, *shared) for entry in (each.old, each.new)]
        sizes = file_filter.read_blob_sizes(store, versions)
        small = {oid for oid, size in sizes.items() if size <= MAX_COMPARED_BYTES}
        made = kept = 0
        for edit in edits:
            lines = _changed_lines(read, edit, small)
            made += len(lines)
            if edit.path in changes:
                kept += len(lines & _changed_lines(read, changes[edit.path], small))
    return kept > 0 and 2 * kept >= made


def _is_note(path: str) -> bool:
    """Whether it is one of the files that a first task leaves behind, whatever it was about."""
    return path in project_rules.NAMES or (path.startswith("memory/") and path.endswith(".md"))


def _changed_lines(read: ReadObject, change: TreeDifference, small: set[str]) -> set[bytes]:
    """Return the lines that only one side has, each with the mark that it has in a diff."""

    def lines_of(entry: TreeEntry | None) -> set[bytes]:
        if not entry or entry.oid not in small:
            return set()
        return {line.strip() for line in read(entry.oid).splitlines()} - {b""}

    old = lines_of(change.old)
    new = lines_of(change.new)
    return {b"+" + line for line in new - old} | {b"-" + line for line in old - new}
