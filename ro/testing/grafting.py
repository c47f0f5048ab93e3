"""Puts the tests of one tree on the code of another."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial

from ro import ecosystems
from ro.ecosystems.base import Graft, ReadPath
from ro.git import trees
from ro.git.object_store import ObjectStore, ReadObject
from ro.git.trees import TreeDifference, TreeEntry
from ro.testing import file_kinds

TreeEdits = dict[str, TreeEntry | None]


def graft_tests(store: ObjectStore, source: str, target: str, command: str) -> TreeEdits:
    """Return the edits that give `target` the tests of `source`, and leave its runner as it is."""
    edits: TreeEdits = {}
    differences = trees.list_differences(store, target, source)
    test_only = _find_test_only_code(store, differences, old_tree=target, new_tree=source)
    for difference in differences:
        path = difference.path
        if file_kinds.steers_runner(path, command) or has_runner_section(path):
            continue
        if file_kinds.is_test_file(path) or path in test_only:
            edits[path] = difference.new
        elif difference.old and difference.new:
            edits |= _graft_file(
                store, difference, ecosystems.look_up(ecosystems.INLINE_TESTS, path)
            )
    return edits


def graft_runner(store: ObjectStore, source: str, target: str, command: str) -> TreeEdits:
    """Return the edits that give `target` the runner's set-up of `source`."""
    edits: TreeEdits = {}
    differences = trees.list_differences(store, target, source)
    configs = _read_runner_files(store, source, ecosystems.SET_UP_SETTINGS) if differences else {}
    for difference in differences:
        path = difference.path
        is_steering = file_kinds.steers_runner(path, command) or _is_plugin(store, difference)
        is_steering = is_steering or _splits_off_a_package(store, source, difference)
        if is_steering or _is_loaded(configs, path) or _is_called_script(store, source, path):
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
    word = rb"(?<![\w.-])%s(?![\w-]|\.\w)" % re.escape(os.fsencode(name))
    callers = _read_runner_files(store, tree, [name])
    return any(re.search(word, _keep_runner_section(*caller)) for caller in callers.items())


def _keep_runner_section(path: str, content: bytes) -> bytes:
    """Drop the rest of a manifest, which names the code under test."""
    graft = ecosystems.look_up(ecosystems.RUNNER_SECTIONS, path)
    return graft(content, b"") if graft else content


def _is_loaded(configs: Mapping[str, bytes], path: str) -> bool:
    return any(
        ecosystem.loads_file(config_path, config, path)
        for config_path, config in configs.items()
        for ecosystem in ecosystems.ECOSYSTEMS
    )


def _read_runner_files(store: ObjectStore, tree: str, texts: Sequence[str]) -> dict[str, bytes]:
    """Return the content of each file of the runner's set-up that holds one of these texts."""
    globs = (*ecosystems.RUNNER_FILES, *ecosystems.RUNNER_SECTIONS)
    paths = trees.search(store, tree, texts, [f":(glob)**/{glob}" for glob in globs])
    if not paths:
        return {}
    with store.reader() as read_object:
        read = _make_path_reader(read_object, tree)
        return {path: read(path) for path in paths}


def _find_test_only_code(
    store: ObjectStore, differences: list[TreeDifference], old_tree: str, new_tree: str
) -> set[str]:
    """Return the source files that are built for tests alone, in each tree that has them."""
    table = ecosystems.TEST_ONLY_CODE
    candidates = [each for each in differences if ecosystems.has_name_in(table, each.path)]
    if not candidates:
        return set()
    found = set()
    with store.reader() as read_object:
        read_old = _make_path_reader(read_object, old_tree)
        read_new = _make_path_reader(read_object, new_tree)
        for path, old, new in candidates:
            is_test_only = ecosystems.look_up(table, path)
            readers = [read for read, entry in ((read_old, old), (read_new, new)) if entry]
            if is_test_only and all(is_test_only(path, read) for read in readers):
                found.add(path)
    return found


def _make_path_reader(read_object: ReadObject, tree: str) -> ReadPath:
    find = trees.make_finder(read_object)

    def read(path: str) -> bytes:
        entry = find(tree, path)
        return read_object(entry.oid) if entry and entry.is_file else b""

    return read


def _graft_file(store: ObjectStore, difference: TreeDifference, graft: Graft | None) -> TreeEdits:
    """Return the edit that gives the old side of a file the tests of its new side, if any."""
    if not (graft and difference.old and difference.old.is_file):
        return {}
    own = trees.read_file(store, difference.old)
    grafted = graft(trees.read_file(store, difference.new), own)
    if grafted == own:
        return {}
    return {difference.path: difference.old._replace(oid=store.write("blob", grafted))}
