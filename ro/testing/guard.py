"""The test guard: runs the original tests on new code, to find those that it no longer meets.

An agent may change any test. What counts is whether the change hides a failure or loses a test.
"""

import hashlib
import os
from collections.abc import Set
from functools import partial
from typing import NamedTuple

from ro import codec, ecosystems
from ro.ecosystems.base import ChosenTests
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeEntry
from ro.runs.changed_tests import ChangedTest
from ro.testing import comparison, file_kinds, grafting
from ro.testing.flaky import Rerun
from ro.testing.grafting import TreeEdits
from ro.testing.purposes import SuitePurpose
from ro.testing.results import SuiteResults
from ro.testing.runner import SuiteRunner

MAX_CHOSEN_FILES = 200


class OriginalTests(NamedTuple):
    """New code with the tests and the runner's set-up that were there before it."""

    tree: str
    chosen: ChosenTests | None  # the tests that the changes can affect; None for all
    changed: list[str]  # the files that differ, apart from new and harmless tests
    deleted: list[str]  # the test modules among them that the new code lacks
    digest: str  # stays the same while only the code under test changes
    # The same with the new versions of the files that may be code as well as set-up, if any are.
    # Their old versions would let the old tests pass.
    with_all_code: str | None = None


def restore_originals(
    store: ObjectStore, before: str, after: str, command: str
) -> OriginalTests | None:
    """Return `after` with the tests of `before`, or None if it has only added harmless ones."""
    runner_edits = grafting.graft_runner(store, before, after, command)
    edits = grafting.graft_tests(store, before, after, command) | runner_edits
    tree = trees.edit(store, after, edits)
    differences = trees.list_differences(store, tree, after)
    changed = [
        path
        for path, old, new in differences
        if old or path in runner_edits or _can_affect_others(store, path, new)
    ]
    if not changed:
        return None
    chosen = None if runner_edits else _choose_affected(store, tree, changed, edits)
    gone = [path for path, old, new in differences if old and not new]
    new_tests = grafting.graft_tests(store, after, before, command)
    new_tests |= grafting.graft_runner(store, after, before, command)
    versions = codec.dumps([(path, new_tests.get(path)) for path in changed])
    doubtful = {path for path in runner_edits if _may_be_code(path, command)}
    with_all_code = None
    if doubtful and not doubtful.issuperset(changed):
        sure_edits = {path: entry for path, entry in edits.items() if path not in doubtful}
        with_all_code = trees.edit(store, after, sure_edits)
    return OriginalTests(
        tree,
        chosen,
        changed,
        deleted=list(filter(file_kinds.is_test_module, gone)),
        digest=hashlib.sha256(versions.encode()).hexdigest(),
        with_all_code=with_all_code,
    )


def find_changed_tests(
    tests: SuiteRunner, originals: OriginalTests, test_work: Rerun, known_failures: Set[str]
) -> list[ChangedTest]:
    """Return the original tests that fail on the new code, or that the work does not run.

    `test_work` runs the work as it is. The `known_failures` count against it already, so no change
    can have hidden them. A run of only the tests in question can clear the work, but not accuse it.
    """
    if originals.chosen:
        results = test_work(originals.chosen)
        original = _test_originals(tests, originals.tree, results, originals.chosen)
        if _shows_all(original, originals) and not _compare(original, results, known_failures):
            return []
    results = test_work(None)
    changes: list[ChangedTest] = []
    for tree in filter(None, (originals.tree, originals.with_all_code)):
        original = _test_originals(tests, tree, results, None)
        suspects = [test for test in original.failed if test not in known_failures]
        changes += _compare(tests.settle_flaky(tree, original, suspects), results, known_failures)
    changes = list({change.test: change for change in changes}.values())
    if not results.itemized:
        changes += [ChangedTest(path, "gone") for path in originals.deleted]
    return changes


def _test_originals(
    tests: SuiteRunner, tree: str, results: SuiteResults, chosen: ChosenTests | None
) -> SuiteResults:
    label = f"{results.label}, with the original tests"
    if chosen:
        label += " that the change affects"
    return tests.run_on(tree, label, chosen, purpose=SuitePurpose.ORIGINALS)


def _shows_all(original: SuiteResults, originals: OriginalTests) -> bool:
    """Whether a run had tests of each changed file, which may belong to another runner."""
    return original.itemized and set(original.files.values()).issuperset(originals.changed)


def _compare(
    original: SuiteResults, results: SuiteResults, known_failures: Set[str]
) -> list[ChangedTest]:
    hidden = [test for test in original.failed if test not in known_failures]
    if original.found_no_test:
        hidden = []
    changes = {test: ChangedTest(test, "fails") for test in hidden}
    if results.itemized:
        gone = comparison.list_missing(comparison.list_executed(original), results)
        changes |= {test: ChangedTest(test, "gone") for test in gone}
    return list(changes.values())


def _may_be_code(path: str, command: str) -> bool:
    is_named_as_set_up = file_kinds.steers_runner(path, command) or grafting.has_runner_section(
        path
    )
    return not (is_named_as_set_up or file_kinds.is_test_file(path))


def _can_affect_others(store: ObjectStore, path: str, entry: TreeEntry | None) -> bool:
    """Whether a new file among the tests can change what the other tests see."""
    return ecosystems.has_code(
        ecosystems.STEERING_CODE, path, partial(trees.read_file, store, entry)
    )


def _choose_affected(
    store: ObjectStore, tree: str, changed: list[str], edits: TreeEdits
) -> ChosenTests | None:
    """Choose the changed modules and the tests that name them. Any other change affects all."""
    if not all(edits.get(path) and file_kinds.holds_tests(path) for path in changed):
        return None
    modules = [path for path in changed if file_kinds.is_test_file(path)]
    stems = [os.path.splitext(os.path.basename(path))[0] for path in modules]
    users = filter(file_kinds.is_test_file, trees.search(store, tree, stems) if stems else [])
    affected = sorted({*changed, *users})
    if len(affected) > MAX_CHOSEN_FILES or not all(map(file_kinds.holds_tests, affected)):
        return None
    return ChosenTests(files=affected)
