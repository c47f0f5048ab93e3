"""Works out which part of the project's files is a run's own change, and not the user's."""

import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ro import codec, masking
from ro.errors import FAILED, RoError
from ro.git import merge, object_store, revisions, trees
from ro.git.object_store import ObjectStore, ReadObject
from ro.git.trees import TreeDifference, TreeEntry
from ro.runs import ownership, recording, records
from ro.runs.context import Run
from ro.runs.records import RunRecord
from ro.runs.requests import TaskRequest, WorkflowRequest
from ro.runs.save_watch import Saves
from ro.snapshots import capture

CHECK_STEP = "verify "  # the result of such a step lists the files that the check created
MEANWHILE_STEP = "files saved meanwhile"  # and that of this one is `Saves`
SAVED_TOO = "it was saved while the agent was idle, and may hold work of both of you"
CACHE_NAMES = ("__pycache__", "node_modules")
CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class OwnChange(NamedTuple):
    """The change leads from `base` to the files as they are, at `paths` only."""

    base: str  # a tree of exact bytes, as a snapshot is
    paths: frozenset[str]
    edited: frozenset[str]  # those that an edit tool wrote
    left_out: dict[str, str]  # with the reason
    set_aside: list[str]  # the files that a check created, or that somebody else saved


def note_saves_by_others(run: Run) -> None:
    """Record the files that were saved while a task's agent only thought. A follow-up asks too."""
    if not run.save_watch:
        return
    saves = run.save_watch.finish()
    run.save_watch = None
    if any(saves):
        recording.start_step(run.number, MEANWHILE_STEP)
        recording.end_step(run.number, MEANWHILE_STEP, "succeeded", codec.encode(saves))


def find(run: Run, first_files: Collection[str]) -> OwnChange:
    """Return the change of this run, and of the runs that it continues as far as uncommitted."""
    store = object_store.open_store(run.root)
    now = capture.take_snapshot(run.root)
    this = records.get(run.id)._replace(after=now)
    base = now.tree
    edited: set[str] = set()
    left_out: dict[str, str] = {}
    for record in [this, *_find_earlier_runs(this)]:
        if record.undone or not record.before:
            continue
        differences = _list_own_differences(store, record)
        if record is not this:
            differences = [each for each in differences if each.old or each.path not in first_files]
            differences = _drop_committed(store, record, differences)
        base = _take_back(store, base, differences)
        changed = [difference.path for difference in differences]
        left_out |= ownership.doubtful_changes(record, changed)
        saves = _read_saves(record)
        shared = _find_named(changed, {*saves.only_then, *saves.at_other_times_too})
        left_out |= dict.fromkeys(sorted(shared), SAVED_TOO)
        unread = _list_unread(record).intersection(now.skipped)
        left_out |= dict.fromkeys(sorted(unread), "ro could not read it, or it is too large")
        edited |= record.edited_files()
    paths = {difference.path for difference in trees.list_differences(store, base, now.tree)}
    noted = _list_set_aside(this)
    in_commit = map(masking.mask, _find_named(edited | paths, noted))
    set_aside = sorted(noted.difference(in_commit))
    own_paths = frozenset(paths - left_out.keys())
    return OwnChange(base, own_paths, frozenset(edited), left_out, set_aside)


def make_file_finder(read: ReadObject) -> Callable[[str, str], TreeEntry | None]:
    """Return a function from a tree and a path to the entry there, unless that is a folder."""
    find_entry = trees.make_finder(read)

    def find_file(tree: str, path: str) -> TreeEntry | None:
        entry = find_entry(tree, path)
        return entry if entry and entry.mode != trees.FOLDER else None

    return find_file


def _find_earlier_runs(record: RunRecord) -> list[RunRecord]:
    """Return the runs whose work this one builds on, the newest first."""
    request = record.request
    if isinstance(request, TaskRequest):
        return records.with_ancestors(record.id)[:-1][::-1]
    if not (isinstance(request, WorkflowRequest) and request.unproved):
        return []
    began_there = "json_extract(details, '$.start_tree') = ?1"
    went_on = "json_extract(request, '$.unproved.base_tree') = ?1"
    where = f"kind = 'workflow' AND ({began_there} OR {went_on}) AND number < ?2"
    found = records.select(where, (request.unproved.base_tree, record.number))
    return [earlier for earlier in found if earlier.project == record.project]


def _list_own_differences(store: ObjectStore, record: RunRecord) -> list[TreeDifference]:
    """Compare a run's snapshots, but for what other runs, its checks and its tools left there."""
    assert record.before
    if not record.after:
        raise RoError(f"Run {record.id} was killed, and it is not known what it changed.", FAILED)
    edited = record.edited_files()
    differences = capture.list_real_differences(store, record.before.tree, record.after.tree)
    set_aside = _find_named([each.path for each in differences], _list_set_aside(record))
    not_its_own = (ownership.edited_by_others(record) | set_aside) - edited

    def is_own(difference: TreeDifference) -> bool:
        if difference.path in not_its_own:
            return False
        if difference.old or difference.path in edited:
            return True
        return not _is_in_cache(store, difference.path)

    return list(filter(is_own, differences))


def _find_named(paths: Iterable[str], stored_names: Collection[str]) -> set[str]:
    """Return the paths that a step's result names. It is masked, so a secret in one is gone."""
    if not stored_names:
        return set()
    return {path for path in paths if path in stored_names or masking.mask(path) in stored_names}


def _list_set_aside(record: RunRecord) -> set[str]:
    if not isinstance(record.request, TaskRequest):
        return set()
    checks = [step for step in record.steps() if step.name.startswith(CHECK_STEP)]
    created = {path for step in checks for path in codec.decode(list[str], step.result or [])}
    return created.union(_read_saves(record).only_then)


def _read_saves(record: RunRecord) -> Saves:
    step = records.finished_step(record.number, MEANWHILE_STEP)
    return codec.decode(Saves, step.result) if step else Saves()


def _is_in_cache(store: ObjectStore, path: str) -> bool:
    """Whether a tool keeps this file for itself, and the project only forgot to ignore it."""
    for folder in trees.parents(path):
        if os.path.basename(folder) in CACHE_NAMES:
            return True
        if any(os.path.lexists(store.root / folder / mark) for mark in CACHE_MARKS):
            return True
    return False


def _list_unread(record: RunRecord) -> set[str]:
    """Return what the run wrote or created that git would add, and that no snapshot holds."""
    assert record.before and record.after
    skipped = set(record.after.skipped)
    old = set(record.before.skipped)
    return (skipped - old) | (skipped & record.edited_files())


def _drop_committed(
    store: ObjectStore, record: RunRecord, differences: list[TreeDifference]
) -> list[TreeDifference]:
    """Leave out the files that have been committed since the run began."""
    assert record.before
    if record.before.head == store.head:
        return differences
    then = revisions.resolve_tree(store.root, record.before.head)
    now = revisions.resolve_tree(store.root, store.head)
    committed = {difference.path for difference in trees.list_differences(store, then, now)}
    return [difference for difference in differences if difference.path not in committed]


def _take_back(store: ObjectStore, tree: str, differences: list[TreeDifference]) -> str:
    """Return the tree without these changes."""
    edits = {}
    with store.reader() as read:
        find_entry = make_file_finder(read)
        for path, old, new in differences:
            merged = merge.merge_file(store, new, find_entry(tree, path), old)
            if not merged.is_clean:
                raise RoError(f"Later edits to {path} overlap an earlier run's change.", FAILED)
            edits[path] = merged.entry
    return trees.edit(store, tree, edits)
