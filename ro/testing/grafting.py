"""Puts the tests of one tree on the code of another."""

import os
import re
from functools import partial

from ro import ecosystems
from ro.ecosystems.base import Graft
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference, TreeEntry
from ro.testing import file_kinds

TreeEdits = dict[str, TreeEntry | None]


def graft_tests(store: ObjectStore, source: str, target: str, command: str) -> TreeEdits:
    """Return the edits that give `target` the tests of `source`, and leave its runner as it is."""
    edits: TreeEdits = {}
    for difference in trees.list_differences(store, target, source):
        path = difference.path
        if file_kinds.steers_runner(path, command) or has_runner_section(path):
            continue
        if file_kinds.is_test_file(path):
            edits[path] = difference.new
        elif difference.old and difference.new:
            edits |= _graft_file(
                store, difference, ecosystems.look_up(ecosystems.INLINE_TESTS, path)
            )
    return edits


def graft_runner(store: ObjectStore, source: str, target: str, command: str) -> TreeEdits:
    """Return the edits that give `target` the runner's set-up of `source`."""
    edits: TreeEdits = {}
    for difference in trees.list_differences(store, target, source):
        path = difference.path
        is_steering = file_kinds.steers_runner(path, command) or _is_plugin(store, difference)
        is_steering = is_steering or _splits_off_a_package(store, source, difference)
        if is_steering or _is_called_script(store, source, path):
            edits[path] = difference.new
        elif difference.old and _has_own_settings(difference):
            graft = ecosystems.look_up(ecosystems.RUNNER_SECTIONS, path)
            edits |= _graft_file(store, difference, graft)
    return edits


def has_runner_section(path: str) -> bool:
    return ecosystems.has_name_in(ecosystems.RUNNER_SECTIONS, path)


def _has_own_settings(difference: TreeDifference) -> bool:
    """Whether a manifest can steer old tests. That of a new package is only about its own."""
    path = difference.path
    return bool(difference.new) or "/" not in path or file_kinds.is_test_file(path)


def _splits_off_a_package(store: ObjectStore, source: str, difference: TreeDifference) -> bool:
    """Whether this is a new manifest in a folder of `source`, which can hide that one's tests."""
    folder = os.path.dirname(difference.path)
    if difference.new or not ecosystems.has_name_in(ecosystems.MANIFESTS, difference.path):
        return False
    return bool(folder and trees.find_entry(store, source, folder))


def _is_plugin(store: ObjectStore, difference: TreeDifference) -> bool:
    """Whether a file has, or had, code that hooks into the runner."""
    readers = [partial(trees.read_file, store, side) for side in (difference.old, difference.new)]
    return any(
        ecosystems.has_code(ecosystems.RUNNER_CODE, difference.path, read) for read in readers
    )


def _is_called_script(store: ObjectStore, tree: str, path: str) -> bool:
    """Whether a file is named like a check, and the runner's set-up in this tree names it."""
    name = os.path.basename(path)
    if file_kinds.is_test_module(path) or not re.search(file_kinds.CHECK_SCRIPT_NAME, name):
        return False
    globs = (*ecosystems.RUNNER_FILES, *ecosystems.RUNNER_SECTIONS)
    return bool(trees.search(store, tree, [name], [f":(glob)**/{glob}" for glob in globs]))


def _graft_file(store: ObjectStore, difference: TreeDifference, graft: Graft | None) -> TreeEdits:
    """Return the edit that gives the old side of a file the tests of its new side, if any."""
    if not (graft and difference.old and difference.old.is_file):
        return {}
    own = trees.read_file(store, difference.old)
    grafted = graft(trees.read_file(store, difference.new), own)
    if grafted == own:
        return {}
    return {difference.path: difference.old._replace(oid=store.write("blob", grafted))}
