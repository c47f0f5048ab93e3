"""Reads what a change is for from the tasks and workflows that made it."""

import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from itertools import islice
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
MIN_KEPT_SHARE = 0.5  # of the lines that a run added or removed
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
    """Return the latest tasks and workflows whose work is in this change, the earliest first.

    A shared file is not enough, since a run's work may be in the base, or have been thrown away.
    The change must have at least half of the lines that the run added or removed.
    """
    condition = "project = ? AND kind IN ('task', 'workflow') AND changed != '[]' AND NOT undone"
    recent = records.select(condition, (os.fsencode(root),), MAX_SEARCHED_RUNS)
    candidates = [record for record in recent if not changes.keys().isdisjoint(_paths_of(record))]
    if not candidates:
        return []
    store = git_cache.open_store(root)
    with store.reader() as read:
        find = trees.make_finder(read)
        edits = {record.id: _list_edits(record, find, tree, changes) for record in candidates}
        compared = {edit for of_run in edits.values() for edit in of_run}
        compared |= {changes[edit.path] for edit in compared if edit.path in changes}
        versions = [entry for each in compared for entry in (each.old, each.new)]
        sizes = file_filter.read_blob_sizes(store, versions)
        small = {oid for oid, size in sizes.items() if size <= MAX_COMPARED_BYTES}
        lines_of = lru_cache(2 * MAX_COMPARED_FILES)(partial(_changed_lines, read, small))
        found = (each for each in candidates if _has_most_of(edits[each.id], changes, lines_of))
        return list(islice(found, MAX_RUNS))[::-1]


def _paths_of(record: RunRecord) -> list[str]:
    """Return a run's files, less the notes that a first task leaves whatever it was about."""
    return [
        path
        for path in record.changed
        if path not in project_rules.NAMES and not re.fullmatch(r"memory/.*\.md", path)
    ]


def _list_edits(
    record: RunRecord,
    find: Callable[[str, str], TreeEntry | None],
    tree: str,
    changes: Mapping[str, TreeDifference],
) -> list[TreeDifference]:
    """Return a run's edits, less those that stand in `tree` and are no part of the change."""
    if not (record.before and record.after):
        return []
    paths = sorted(_paths_of(record), key=lambda path: path not in changes)
    edits = []
    try:
        for path in paths[:MAX_COMPARED_FILES]:
            old = find(record.before.tree, path)
            if path in changes or find(tree, path) == old:
                edits.append(TreeDifference(path, old, find(record.after.tree, path)))
    except RoError:  # the run's snapshots are gone
        return []
    return edits


def _has_most_of(
    edits: list[TreeDifference],
    changes: Mapping[str, TreeDifference],
    lines_of: Callable[[TreeDifference], set[bytes]],
) -> bool:
    if edits and all(edit == changes.get(edit.path) for edit in edits):
        return True
    made = kept = 0
    for edit in edits:
        lines = lines_of(edit)
        made += len(lines)
        if edit.path in changes:
            kept += len(lines & lines_of(changes[edit.path]))
    return kept > 0 and kept >= MIN_KEPT_SHARE * made


def _changed_lines(read: ReadObject, small: set[str], change: TreeDifference) -> set[bytes]:
    """Return the lines that only one side has, each with the mark that it has in a diff."""

    def lines_of(entry: TreeEntry | None) -> set[bytes]:
        if not entry or entry.oid not in small:
            return set()
        return {line.strip() for line in read(entry.oid).splitlines()} - {b""}

    old = lines_of(change.old)
    new = lines_of(change.new)
    return {b"+" + line for line in new - old} | {b"-" + line for line in old - new}
